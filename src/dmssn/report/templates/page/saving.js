// What only `dmssn view` has in its header: how far the files are, Apply to all, and Save.
const saving = (() => {
  const EVERY = 500; // milliseconds
  let [command, epoch, settled] = [null, 0, false];

  function show({ left, total, saved, problem, steps, folder }) {
    $("saved").textContent = problem ?? (left ? `${total - left} of ${counted(total, "scene")}` : saved ? "Saved" : "Saving...");
    $("saved").className = problem ? "bad" : "quiet";
    Object.assign($("progress"), { hidden: !left, max: total, value: total - left });
    $("cancel").hidden = !left;
    $("undo").disabled = !steps;
    if (saved && $("notice").textContent === current.unsaved && command != null) current.notify(null);
    if (saved && command) {
      $("folder").textContent = folder;
      $("command").textContent = command;
      $("done").showModal();
    }
    if (saved || problem) command = null;
  }

  async function poll() {
    const asked = epoch;
    try {
      const status = await ask("status");
      if (!$("overview").hidden && !(settled && status.saved)) overview.show((index = await source.index()));
      settled = status.saved;
      if (asked === epoch) show(status); // otherwise it is from before the last change
    } catch (error) {
      Object.assign($("saved"), { textContent: error.message, className: "bad" });
    }
    setTimeout(poll, EVERY);
  }

  function changed() {
    epoch++;
    settled = false;
    $("undo").disabled = false;
    $("saved").textContent = "Saving...";
  }

  async function apply(thenTell) {
    const answer = await ask("apply");
    command = thenTell ? answer.command : "";
    changed();
  }

  $("apply").onclick = () => apply(false);
  $("save").onclick = shortcuts["Ctrl+s"] = () => apply(true);
  $("cancel").onclick = () => {
    command = null;
    ask("cancel");
  };
  poll();
  return { changed };
})();
