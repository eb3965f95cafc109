// The server never sees an address's anchor. A redirect keeps the one that the form was sent to.
document.querySelector("form").addEventListener("submit", ({ target }) => {
  target.action = `/sign-in${location.hash}`;
});
