// One scene's objects, sortable. Only the rows in view exist, so thousands cost nothing.
const table = (() => {
  const ROW_HEIGHT = 24; // as in page.css
  const FIRST = ["id", "label", "confidence", "score", "area", "length", "width"];
  const LEFT_OUT = ["top", "left", "bottom", "right"];
  const pane = $("table");
  const [head, body] = [pane.querySelector("thead"), pane.querySelector("tbody")];
  const events = { chosen() {} };
  let [objects, columns, selected] = [[], [], []];
  let order = { column: "id", sign: 1 };

  function text(value) {
    if (typeof value === "boolean") return value ? "yes" : "no";
    if (typeof value !== "number" || Number.isInteger(value)) return String(value ?? "");
    return Math.abs(value) >= 10 ? value.toFixed(1) : value.toPrecision(3);
  }

  function row(object) {
    const element = make("tr", { onclick: (event) => events.chosen(object, event) });
    element.append(...columns.map((column) => make("td", {}, text(object[column]))));
    element.dataset.id = object.id;
    element.setAttribute("aria-selected", selected.includes(object.id));
    return element;
  }

  function renderRows() {
    const first = Math.max(0, Math.floor(pane.scrollTop / ROW_HEIGHT) - 10);
    const last = Math.min(objects.length, first + Math.ceil(innerHeight / ROW_HEIGHT) + 20);
    const gap = (rows) => make("tr", { style: `height: ${rows * ROW_HEIGHT}px` });
    body.replaceChildren(gap(first), ...objects.slice(first, last).map(row), gap(objects.length - last));
  }

  function heading(column) {
    const element = make("th", {}, column.replaceAll("_", " "));
    if (column === order.column) element.setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
    element.onclick = () => {
      order = { column, sign: column === order.column ? -order.sign : 1 };
      render();
    };
    return element;
  }

  function render() {
    const { column, sign } = order;
    objects.sort((a, b) => sign * ((a[column] > b[column]) - (a[column] < b[column])) || a.id - b.id);
    head.replaceChildren(make("tr", {}, ...columns.map(heading)));
    renderRows();
  }

  pane.addEventListener("scroll", renderRows);
  return {
    events,
    show(scene) {
      objects = [...(scene?.objects ?? [])];
      const present = Object.keys(objects[0] ?? {}).filter((column) => !LEFT_OUT.includes(column));
      columns = [...new Set([...FIRST.filter((column) => present.includes(column)), ...present])];
      render();
    },
    select(ids) {
      selected = ids;
      const top = objects.findIndex((object) => object.id === ids.at(-1)) * ROW_HEIGHT;
      const hidden = top < pane.scrollTop || top > pane.scrollTop + pane.clientHeight - 3 * ROW_HEIGHT;
      if (top >= 0 && hidden) pane.scrollTop = top - pane.clientHeight / 2;
      renderRows();
    },
    // The object this many rows from the selected one.
    neighbour(step) {
      return objects[objects.findIndex((object) => object.id === selected.at(-1)) + step];
    },
  };
})();
