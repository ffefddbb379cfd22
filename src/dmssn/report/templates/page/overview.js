// All scenes as thumbnails, and the objects of all scenes as a gallery. Pictures are drawn as they come into view.
const overview = (() => {
  const GALLERY_STEP = 120;
  const KEPT_SCENES = 40;
  const SCENE_ORDERS = {
    name: () => 0,
    most: (a, b) => (b.count ?? -1) - (a.count ?? -1),
    fewest: (a, b) => (a.count ?? -1) - (b.count ?? -1),
    doubt: (a, b) => (b.doubt ?? -1) - (a.doubt ?? -1),
  };
  const OBJECT_ORDERS = {
    best: (a, b) => b.score - a.score,
    worst: (a, b) => a.score - b.score,
    largest: (a, b) => b.area - a.area,
    smallest: (a, b) => a.area - b.area,
  };
  const loaded = new Map();
  let scenes = [];
  let galleryLength = GALLERY_STEP;

  async function withImage(name) {
    const scene = await source.stored(name);
    const image = make("img", { src: scene.picture });
    await image.decode();
    return { scene, image };
  }

  function load(name) {
    if (!loaded.has(name)) loaded.set(name, withImage(name));
    if (loaded.size > KEPT_SCENES) loaded.delete(loaded.keys().next().value);
    return loaded.get(name);
  }

  // The whole scene, or with an id that object and its surroundings.
  async function draw(canvas, name, id) {
    const { scene, image } = await load(name);
    const [rows, cols] = scene.shape;
    const objects = scene.objects.filter((object) => !id || object.id === id);
    const box = (id && objects[0]) || { top: 0, left: 0, bottom: rows, right: cols };
    const margin = id ? 1.35 : 1;
    const least = id ? 16 : 1;
    const zoom = Math.min(
      canvas.width / Math.max(least, margin * (box.right - box.left)),
      canvas.height / Math.max(least, margin * (box.bottom - box.top)),
    );
    const pen = canvas.getContext("2d");
    pen.translate(canvas.width / 2, canvas.height / 2);
    pen.scale(zoom, zoom);
    pen.translate(0.5 - (box.left + box.right) / 2, 0.5 - (box.top + box.bottom) / 2);
    pen.drawImage(image, -0.5, -0.5, cols, rows);
    pen.lineWidth = (objects.length > 100 ? 1 : 2) / zoom;
    for (const object of objects) {
      pen.strokeStyle = colourOf(object.label);
      pen.stroke(outlinePath(scene, object));
    }
  }

  const watcher = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      if (!isIntersecting) continue;
      watcher.unobserve(target);
      target.onshown().then(() => (target.dataset.drawn = "yes"), () => {});
    }
  });

  function thumbnail(width, height, name, id) {
    const canvas = make("canvas", { width, height, onshown: () => draw(canvas, name, id) });
    watcher.observe(canvas);
    return canvas;
  }

  function sceneCard(scene) {
    const done = !scene.error && scene.count != null;
    const facts = [scene.count ? counted(scene.count, "object") : "empty"];
    if (scene.doubt != null) facts.push(`${Math.round(100 * scene.doubt)}% in doubt`);
    if (scene.corrected) facts.push("corrected");
    const text = done ? facts.join(", ") : scene.error ? `failed: ${scene.error}` : "waiting";
    const title = "Doubt is the share of the likely pixels whose probability lies between 0.2 and 0.8.";
    return make(
      "a",
      { className: "card", href: linkTo(scene.name) },
      done ? thumbnail(320, 240, scene.name) : make("canvas"),
      make("strong", {}, scene.name),
      make("span", { className: scene.error ? "bad" : "quiet", title }, text),
    );
  }

  function objectCard({ name, id, score, area, label }) {
    const title = `${name}, object ${id}: score ${score.toFixed(3)}, ${counted(area, "pixel")}`;
    const caption = make("span", {}, `${score.toFixed(2)} ${label ?? ""}`);
    return make("a", { className: "card", href: linkTo(name, id), title }, thumbnail(128, 128, name, id), caption);
  }

  function render() {
    const wanted = $("filter").value.toLowerCase();
    const shown = scenes.filter((scene) => scene.name.toLowerCase().includes(wanted));
    const objects = shown.flatMap(({ name, ranked }) =>
      ranked.map(([id, score, area, label]) => ({ name, id, score, area, label })),
    );
    watcher.disconnect();
    $("totals").textContent = `${counted(shown.length, "scene")}, ${counted(objects.length, "object")}`;
    $("cards").replaceChildren(...shown.sort(SCENE_ORDERS[$("sort").value]).map(sceneCard));
    $("gallery").replaceChildren(...objects.sort(OBJECT_ORDERS[$("rank").value]).slice(0, galleryLength).map(objectCard));
    $("more").hidden = objects.length <= galleryLength;
  }

  for (const id of ["filter", "sort", "rank"]) $(id).addEventListener("input", render);
  $("more").addEventListener("click", () => {
    galleryLength += GALLERY_STEP;
    render();
  });

  return {
    // Only scenes that have changed are fetched again.
    show(index) {
      const before = new Map(scenes.map((scene) => [scene.name, JSON.stringify(scene)]));
      const changed = index.filter((scene) => before.get(scene.name) !== JSON.stringify(scene));
      changed.forEach((scene) => loaded.delete(scene.name));
      scenes = index;
      if (changed.length) render();
    },
  };
})();
