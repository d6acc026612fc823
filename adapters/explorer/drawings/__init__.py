"""The geometry of the explorer's SVG drawings. The templates draw them."""
