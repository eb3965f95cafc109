// A choice from a list applies at once. Lists left at "All" stay out of the address.
for (const form of document.querySelectorAll("form:has(select)")) {
  form.addEventListener("change", () => {
    const chosen = [...new FormData(form)].filter(([, value]) => value);
    location.search = new URLSearchParams(chosen);
  });
}
// Going back must not show the choice that led away.
addEventListener("pageshow", (event) => event.persisted && [...document.forms].forEach((form) => form.reset()));
