"""The rules whose findings are made while an OntoUML export is converted to gUFO."""

from ..catalog import Catalog
from ..graph import Graph
from .rule import ModelRule, Problems


def _remarked(rule: str) -> ModelRule:
    def find(_: Catalog, model: Graph) -> Problems:
        return ((each.subject, each.message) for each in model.remarks if each.rule == rule)

    return ModelRule(rule, "warning", find)


CONVERSION_RULES = tuple(map(_remarked, ("not-carried-over", "stereotype-misfit", "unclear-name")))
