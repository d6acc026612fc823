// The explorer's only script. It mends two things in the form of a page, which works without it.
const form = document.getElementById("time");
const LONGEST_ADDRESS = 8000; // Many proxies refuse a longer one.
let wasSent = false;

form.addEventListener("submit", () => {
  wasSent = true;
  const length = new URLSearchParams(new FormData(form)).toString().length;
  form.method = form.elements.query && length > LONGEST_ADDRESS ? "post" : "get";
});

// Back may show a page just as it was left, with fields that describe the page that came next.
addEventListener("pageshow", () => {
  if (wasSent) form.reset();
  wasSent = false;
});
