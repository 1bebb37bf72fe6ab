// The list of objects, the cut, the frames and the marks. A name only ever becomes `textContent`.

/** @typedef {{row: HTMLElement, shapes: Shape[], isShown: boolean, isFaded: boolean}} Item An object in all its frames. */

const FRAME_MILLISECONDS = 120;

/** @type {(selector: string, within?: ParentNode) => HTMLInputElement} */
const element = (selector, within = document) => /** @type {HTMLInputElement} */ (within.querySelector(selector));

/** @type {(value: number, digits?: number) => string} */
function numberText(value, digits = 4) {
  const short = Number(value.toPrecision(digits));
  return short !== 0 && (Math.abs(short) >= 1e7 || Math.abs(short) < 1e-4) ? short.toExponential() : String(short);
}

/** @type {(button: HTMLElement) => boolean} */
const isPressed = (button) => button.getAttribute("aria-pressed") === "true";

/** @type {(button: HTMLElement, pressed: boolean) => void} */
const press = (button, pressed) => button.setAttribute("aria-pressed", String(pressed));

/** A number alone is a label's, and any other word is part of a name. @type {(shape: Shape, term: string) => boolean} */
function matches({ name, label }, term) {
  if (label !== null && /^-?\d+$/.test(term.trim())) return label === term.trim();
  return term.split(/[\s*]+/).every((word) => name.toLowerCase().includes(word));
}

class Viewer {
  /** @param {Scene} scene @param {Geometry} geometry */
  constructor(scene, geometry) {
    const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector("canvas"));
    this.scene = scene;
    this.geometry = geometry;
    this.renderer = new Renderer(canvas, geometry);
    this.camera = new Camera(canvas);
    /** @type {Item[]} */
    this.items = [];
    /** @type {?Item} */
    this.selected = null;
    this.isDue = false;
    for (const shape of scene.objects) (this.items[shape.item] ??= this.newItem(shape)).shapes.push(shape);
    if (this.items.length === 1) [this.selected, document.title] = [this.items[0], scene.objects[0].name || "isomarch"];
    element("#search").hidden = element("#choice").hidden = this.items.length < 2;
    this.setUpViews();
    this.setUpList();
    this.setUpCut();
    this.setUpFrames();
    this.setUpColourBar();
    this.camera.follow(
      () => this.redraw(),
      (x, y) => this.selectAt(x, y),
    );
    new ResizeObserver(() => this.redraw()).observe(canvas);
    canvas.addEventListener("webglcontextlost", (event) => event.preventDefault());
    canvas.addEventListener("webglcontextrestored", () => {
      this.renderer = new Renderer(canvas, geometry);
      this.redraw();
    });
    this.update();
  }

  /** @param {Shape} shape @returns {Item} */
  newItem({ name, colour, translucent, item: index }) {
    const template = /** @type {HTMLTemplateElement} */ (document.querySelector("#row"));
    const row = /** @type {HTMLElement} */ (element("li", template.content).cloneNode(true));
    const item = { row, shapes: [], isShown: true, isFaded: translucent };
    element("span", row).textContent = element("span", row).title = name || `object ${index + 1}`;
    element("i", row).style.background = `rgb(${colour ?? PLAIN_COLOUR})`;
    row.onclick = ({ target }) => {
      if (target === element("input", row)) item.isShown = !item.isShown;
      else if (target === element(".fade", row)) item.isFaded = !item.isFaded;
      else if (target === element(".only", row)) this.showOnly((other) => other === item);
      else this.select(item === this.selected ? null : item);
      this.update();
    };
    element("#list").append(row);
    return item;
  }

  /** @param {?Item} item */
  select(item) {
    if (this.items.length > 1) this.selected = item;
  }

  /** @param {number} x @param {number} y */
  selectAt(x, y) {
    // A faded object is there to be seen through.
    const shapesOf = (/** @type {boolean} */ isFaded) =>
      this.shown().flatMap((each) => (each.isFaded === isFaded ? [each.shape] : []));
    const pick = (/** @type {boolean} */ isFaded) => this.renderer.pick(shapesOf(isFaded), this.camera, this.cut(), x, y);
    const shape = pick(false) ?? pick(true);
    this.select(shape && this.items[shape.item]);
    this.update();
    this.selected?.row.scrollIntoView({ block: "nearest" });
  }

  /** @param {(item: Item) => boolean} isWanted */
  showOnly(isWanted) {
    for (const item of this.items) item.isShown = isWanted(item);
    if (!this.selected?.isShown) this.select(null);
    // The cut may have removed all that is wanted.
    element("#axis").value = "";
    this.fit();
  }

  fit() {
    const boxes = this.items.flatMap((item) => (item.isShown ? item.shapes.map((shape) => shape.box) : []));
    if (boxes.length) this.camera.fit(union(boxes));
    this.update();
  }

  setUpViews() {
    // In RAS a patient faces along y, and in either anatomical frame has the left to the right of the front view.
    const { space } = this.scene;
    const front = space === "RAS" ? Math.PI : 0;
    const views = { front: [front, 0], left: [front + (space ? 0.5 : -0.5) * Math.PI, 0], top: [space ? front + Math.PI : 0, Math.PI / 2] };
    for (const [name, angles] of Object.entries(views)) {
      element(`#${name}`).onclick = () => {
        [this.camera.azimuth, this.camera.elevation] = angles;
        this.redraw();
      };
    }
    [this.camera.azimuth, this.camera.elevation] = [front + 0.6, 0.45];
    element("#fit").onclick = () => this.fit();
  }

  setUpList() {
    element("#search").oninput = () => this.update();
    element("#only").onclick = () => this.showOnly((item) => !item.row.hidden);
    element("#all").onclick = () => this.showOnly(() => true);
  }

  setUpCut() {
    element("#cut").oninput = () => this.redraw();
    element("#axis").onchange = () => {
      // The side towards the eye goes, so that the cut can be seen.
      press(element("#flip"), this.camera.axes()[2][parseInt(element("#axis").value)] < 0);
      this.update();
    };
    element("#flip").onclick = () => {
      press(element("#flip"), !isPressed(element("#flip")));
      this.redraw();
    };
  }

  setUpFrames() {
    if (!this.scene.frames) return;
    const [[first, last], slider, play] = [this.scene.frames, element("#frame"), element("#play")];
    Object.assign(slider, { min: first, max: last, value: first, oninput: () => this.update() });
    element("#timeline").hidden = false;
    play.onclick = () => press(play, !isPressed(play));
    setInterval(() => {
      if (!isPressed(play) || this.isDue) return;
      slider.valueAsNumber = slider.valueAsNumber < last ? slider.valueAsNumber + 1 : first;
      this.update();
    }, FRAME_MILLISECONDS);
  }

  setUpColourBar() {
    if (!this.scene.scale) return;
    const { range, colours } = this.scene.scale;
    const digits = 3 + Math.min(9, Math.floor(Math.log10(1 + Math.abs(range[0] / (range[1] - range[0] || 1)))));
    element("#bar").hidden = false;
    element("#bar i").style.background = `linear-gradient(to top, ${colours.map((colour) => `rgb(${colour})`)})`;
    for (const share of [1, 0.75, 0.5, 0.25, 0]) {
      const textContent = numberText(range[0] * (1 - share) + range[1] * share, digits);
      element("#bar span").append(Object.assign(document.createElement("div"), { textContent }));
    }
  }

  /** Its shape in the current frame, if it has one. @param {Item} item */
  current({ shapes }) {
    const frame = element("#frame").valueAsNumber;
    return shapes.find((shape) => shape.frame === null || shape.frame === frame);
  }

  /** @returns {Shown[]} */
  shown() {
    return this.items.flatMap((item) => {
      const shape = item.isShown && this.current(item);
      return shape ? [{ shape, isFaded: item.isFaded, isSelected: item === this.selected && this.items.length > 1 }] : [];
    });
  }

  /** @returns {?Cut} */
  cut() {
    if (!element("#axis").value) return null;
    const axis = Number(element("#axis").value);
    const [min, max] = union(this.scene.objects.map((shape) => shape.box));
    const offset = min[axis] + ((max[axis] - min[axis]) * element("#cut").valueAsNumber) / 1000;
    return { axis, offset, side: isPressed(element("#flip")) ? -1 : 1 };
  }

  /** @param {?number} value @param {string} power @param {number} [digits] */
  measure(value, power, digits) {
    return value === null ? "open" : `${numberText(value, digits)} ${this.scene.units ? this.scene.units + power : ""}`.trim();
  }

  /** Brings the panel into line with the items. */
  update() {
    const terms = element("#search").value.toLowerCase().split(",").filter((term) => term.trim());
    for (const item of this.items) {
      const [{ row, shapes }, shape] = [item, this.current(item)];
      row.hidden = terms.length > 0 && !terms.some((term) => matches(shapes[0], term));
      row.setAttribute("aria-current", String(item === this.selected));
      element("input", row).checked = item.isShown;
      element("small", row).textContent = shape?.measured ? this.measure(shape.volume, "³", 3) : "";
      press(element(".fade", row), item.isFaded);
    }
    element("#count").textContent = `${this.items.filter((item) => !item.row.hidden).length} of ${this.items.length}`;
    const shape = this.selected && this.current(this.selected);
    const lines = shape?.measured && [
      shape.label === null ? shape.name : `${shape.name} (label ${shape.label})`,
      `Volume: ${this.measure(shape.volume, "³", 6)}`,
      `Area: ${this.measure(shape.area, "²", 6)}`,
      `Size: ${vector((i) => shape.bounds[1][i] - shape.bounds[0][i]).map((side) => this.measure(side, "")).join(" × ")}`,
      `Triangles: ${shape.triangles}`,
    ];
    element("#details").textContent = lines ? lines.join("\n") : "";
    element("#frame-text").textContent = element("#frame").value;
    element("#cut").disabled = element("#flip").disabled = !element("#axis").value;
    this.redraw();
  }

  redraw() {
    if (this.isDue) return;
    this.isDue = true;
    requestAnimationFrame(() => {
      this.isDue = false;
      const [cut, { middle, size }] = [this.cut(), this.geometry];
      this.renderer.draw(this.shown(), this.camera, cut);
      const decimals = Math.max(0, Math.min(20, 3 - Math.floor(Math.log10(size))));
      const place = cut ? (middle[cut.axis] + cut.offset * size).toFixed(decimals) : "";
      element("#cut-text").textContent = cut && `${place.replace(/^-(?=[0.]*$)/, "")} ${this.scene.units ?? ""}`.trim();
      this.drawMarks();
      element("#status").hidden = true;
    });
  }

  drawMarks() {
    const [[right, up], pixel] = [this.camera.axes(), this.camera.pixel() * this.geometry.size];
    const power = 10 ** Math.floor(Math.log10(150 * pixel));
    const length = power * ([5, 2].find((digit) => digit * power <= 150 * pixel) ?? 1);
    element("#ruler").style.width = `${length / pixel}px`;
    element("#ruler").textContent = this.measure(length, "");
    document.querySelectorAll("#axes g").forEach((group, axis) => {
      const [line, text] = [element("line", group), element("text", group)];
      line.setAttribute("x2", String(24 * right[axis]));
      line.setAttribute("y2", String(-24 * up[axis]));
      text.setAttribute("transform", `translate(${33 * right[axis]} ${-33 * up[axis]})`);
      text.textContent = Math.hypot(right[axis], up[axis]) > 0.15 ? (this.scene.space ?? "xyz")[axis] : "";
    });
  }
}

(async () => {
  try {
    /** @type {Scene} */
    const scene = JSON.parse(element("#scene").textContent ?? "");
    new Viewer(scene, await unpack(scene, element("#arrays").textContent ?? "")).fit();
  } catch (error) {
    element("#status").textContent = `The model cannot be shown: ${error instanceof Error ? error.message : error}`;
  }
})();
