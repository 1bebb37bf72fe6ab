// A camera that turns about a point, with z up. It projects in parallel, so the scale bar is true everywhere.

/** In radians for each pixel of a drag. */
const TURN_RATE = 0.008;
/** In pixels, how far a pointer may move within a click. */
const CLICK_SLACK = 5;

class Camera {
  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    /** At 0, the eye is towards −y. */
    this.azimuth = 0;
    this.elevation = 0;
    this.target = [0, 0, 0];
    /** The length that the shorter side of the canvas shows. */
    this.span = 1;
  }

  /** The directions to the right, up, and towards the eye. */
  axes() {
    const [sin, cos] = [Math.sin(this.azimuth), Math.cos(this.azimuth)];
    const [rise, level] = [Math.sin(this.elevation), Math.cos(this.elevation)];
    return [
      [cos, sin, 0],
      [-sin * rise, cos * rise, level],
      [sin * level, -cos * level, rise],
    ];
  }

  pixel() {
    return this.span / Math.max(1, Math.min(this.canvas.clientWidth, this.canvas.clientHeight));
  }

  /** @param {Box} box */
  fit(box) {
    const [min, max] = box;
    const extents = this.axes().map((way) => way.reduce((sum, part, i) => sum + Math.abs(part) * (max[i] - min[i]), 0));
    [this.target, this.span] = [middleOf(box), Math.min(1.05 * diagonalOf(box), 1.15 * Math.max(...extents.slice(0, 2))) || 1];
  }

  /** @param {number} dx @param {number} dy */
  turn(dx, dy) {
    this.azimuth -= TURN_RATE * dx;
    this.elevation = Math.max(-Math.PI / 2, Math.min(Math.PI / 2, this.elevation + TURN_RATE * dy));
  }

  /** @param {number} dx @param {number} dy */
  pan(dx, dy) {
    const [[right, up], pixel] = [this.axes(), this.pixel()];
    this.target = vector((i) => this.target[i] + pixel * (up[i] * dy - right[i] * dx));
  }

  /** Keeps what is at a point of the canvas there. @param {number} factor @param {number} x @param {number} y */
  zoom(factor, x, y) {
    const [dx, dy] = [x - this.canvas.clientWidth / 2, y - this.canvas.clientHeight / 2];
    this.pan(-dx, -dy);
    this.span = Math.max(1e-6, Math.min(20, this.span / factor));
    this.pan(dx, dy);
  }

  /** Another, which is very near to a point of the canvas. @param {number} x @param {number} y */
  closeUp(x, y) {
    const other = Object.assign(new Camera(this.canvas), this);
    other.pan(this.canvas.clientWidth / 2 - x, this.canvas.clientHeight / 2 - y);
    other.span /= 64;
    return other;
  }

  /** Follows the mouse and fingers. @param {() => void} onMove @param {(x: number, y: number) => void} onClick */
  follow(onMove, onClick) {
    const { canvas } = this;
    /** @type {Map<number, number[]>} */
    const pointers = new Map();
    let travelled = 0;
    canvas.onpointerdown = ({ pointerId, offsetX, offsetY }) => {
      travelled = pointers.size ? Infinity : 0;
      pointers.set(pointerId, [offsetX, offsetY]);
      canvas.setPointerCapture(pointerId);
    };
    canvas.onpointermove = ({ pointerId, offsetX: x, offsetY: y, buttons, shiftKey }) => {
      const before = pointers.get(pointerId);
      if (!before) return;
      const [dx, dy] = [x - before[0], y - before[1]];
      const other = [...pointers].find(([id]) => id !== pointerId)?.[1];
      pointers.set(pointerId, [x, y]);
      travelled += Math.hypot(dx, dy);
      if (other) {
        const [was, is] = [before, [x, y]].map((at) => Math.max(1, Math.hypot(at[0] - other[0], at[1] - other[1])));
        this.pan(dx / 2, dy / 2);
        this.zoom(is / was, (x + other[0]) / 2, (y + other[1]) / 2);
      } else if (shiftKey || buttons > 1) this.pan(dx, dy);
      else this.turn(dx, dy);
      onMove();
    };
    canvas.onpointerup = canvas.onpointercancel = ({ pointerId, offsetX, offsetY, type, button }) => {
      const isClick = pointers.delete(pointerId) && type === "pointerup" && button === 0 && travelled < CLICK_SLACK;
      if (isClick) onClick(offsetX, offsetY);
    };
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.04 : 0.0015)), event.offsetX, event.offsetY);
      onMove();
    };
  }
}
