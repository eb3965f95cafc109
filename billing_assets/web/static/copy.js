// A browser lends its clipboard only over HTTPS or on localhost. Elsewhere the button stays hidden.
for (const button of navigator.clipboard ? document.querySelectorAll("[data-copies]") : []) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(`\n${document.getElementById(button.dataset.copies).textContent}\n`);
    button.textContent = "Copied";
  });
}
