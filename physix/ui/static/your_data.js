// The Your data tab.
(() => {
  // On a phone the parts lie one below the other, and each is shown only once it has content.
  function bringUp(id, tries = 40) {
    if (!matchMedia("(max-width: 860px)").matches) return;
    const part = document.getElementById(id);
    if (part.offsetParent) part.scrollIntoView();
    else if (tries) setTimeout(bringUp, 100, id, tries - 1);
  }

  function editForm({ form }) {
    const box = document.querySelector("#own-equation input");
    box.value = form;
    box.dispatchEvent(new Event("input", { bubbles: true }));
    box.focus();
  }

  function onClick({ target }) {
    if (target.dataset.form) editForm(target.dataset);
    // A list that was cleared says so only once it is left.
    target.closest("#your-data .remove-all")?.parentNode.querySelector("input").focus();
  }

  document.addEventListener("click", onClick, { capture: true });

  Object.assign(physix, { bringUp });
})();
