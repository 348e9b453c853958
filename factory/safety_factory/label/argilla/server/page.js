// Runs before Argilla's own page, and mends three ways in which that loses work without a word.

// The address counts the rows seen so far. Those have left the queue, so a reload would skip as many again.
{
  const address = new URL(location.href);
  const queue = address.searchParams.get("status") ?? "pending";
  if (address.pathname.endsWith("/annotation-mode") && queue === "pending") {
    address.searchParams.delete("page");
    history.replaceState(history.state, "", address);
  }
}

// Argilla moves on to the next row even if the answer did not arrive.
{
  const open = XMLHttpRequest.prototype.open;
  XMLHttpRequest.prototype.open = function (method, url, ...rest) {
    if (method.toUpperCase() !== "GET" && String(url).includes("/responses")) {
      this.addEventListener("loadend", () => (this.status >= 200 && this.status < 300) || stopWork());
    }
    return open.call(this, method, url, ...rest);
  };

  const stopWork = () => {
    if (document.getElementById("not-saved")) return;
    const dialog = document.createElement("dialog");
    dialog.id = "not-saved";
    dialog.style = "margin: auto; padding: 2em; max-width: 34em; font-size: 18px; line-height: 1.5";
    dialog.innerHTML =
      "<b>Your last answer was not saved.</b><p>The server did not take it. Your earlier answers are safe. " +
      "Reload this page once the server runs again, and the row will come back.</p>";
    document.body.append(dialog);
    dialog.showModal();
  };
}

// After an answer's key the note looks ready, but drops what is typed, and Backspace discards the row.
// Here typing goes into it, a digit before any text changes the answer, and Enter submits.
addEventListener(
  "keydown",
  (event) => {
    const shortcut = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
    if (shortcut || event.isComposing) return;
    if (document.getElementById("not-saved")) {
      event.stopPropagation();
      if (event.key === "Escape") event.preventDefault();
      return;
    }
    const box = event.target.closest?.(".questions-form .container");
    const note = box?.querySelector("[contenteditable=true]");
    if (!note) return;
    if (event.target === note) {
      if (event.key === "Enter" && !event.shiftKey) {
        event.preventDefault();
        event.stopPropagation();
        document.querySelector(".button--submit").click();
      }
    } else if (/^[1-3]$/.test(event.key) && !note.textContent) {
      document.querySelectorAll(".questions-form input[type=checkbox]")[event.key - 1].click();
      event.stopPropagation();
    } else if (event.key.length === 1 || event.key === "Dead") {
      event.stopPropagation();
      note.focus();
      getSelection().selectAllChildren(note);
      getSelection().collapseToEnd();
    }
  },
  true,
);
