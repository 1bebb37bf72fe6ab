// Draws the shapes with WebGL 2.

/**
 * @typedef {{axis: number, offset: number, side: number}} Cut It removes the side towards `side`, which is 1 or −1.
 * @typedef {{shape: Shape, isFaded: boolean, isSelected: boolean}} Shown
 */

const FADED_ALPHA = 0.3;

const VERTEX_SHADER = `#version 300 es
uniform mat3 turn;
uniform vec3 target, scale;
layout(location = 0) in vec3 position;
layout(location = 1) in vec4 normal;
layout(location = 2) in vec3 colour;
out vec3 place, seen, paint;
out vec4 rounded;
void main() {
  place = position;
  seen = (position - target) * turn;
  rounded = vec4(normal.xyz * turn, normal.w);
  paint = colour;
  gl_Position = vec4(seen * scale, 1);
}`;

const FRAGMENT_SHADER = `#version 300 es
precision highp float;
uniform vec4 cut, plain;
uniform float alpha, glow;
in vec3 place, seen, paint;
in vec4 rounded;
out vec4 pixel;
void main() {
  vec3 facet = normalize(cross(normalize(dFdx(seen)), normalize(dFdy(seen))));
  if (dot(cut, vec4(place, 1)) > 0.) discard;
  vec3 normal = rounded.w > .001 ? facet : normalize(rounded.xyz) * (gl_FrontFacing ? 1. : -1.);
  vec3 key = vec3(-.48, .64, .6);
  float light = .2 + .2 * abs(normal.z) + .65 * max(dot(normal, key), 0.) + .15 * max(dot(normal, vec3(.8, 0, .6)), 0.);
  float shine = .15 * pow(max(dot(normal, normalize(key + vec3(0, 0, 1))), 0.), 48.);
  vec3 lit = pow(pow(paint, vec3(2.2)) * light * (gl_FrontFacing ? 1. : .5) + shine, vec3(1. / 2.2));
  lit = mix(lit, vec3(1, .85, .2), glow * (.25 + .75 * pow(1. - abs(normal.z), 2.)));
  pixel = plain.a > 0. ? plain : vec4(min(lit, 1.), 1) * alpha;
}`;

class Renderer {
  /** @param {HTMLCanvasElement} canvas @param {Geometry} geometry */
  constructor(canvas, { positions, normals, colours, indices }) {
    const gl = canvas.getContext("webgl2", { stencil: true });
    if (!gl) throw new Error("this browser has no WebGL 2");
    this.gl = gl;
    this.canvas = canvas;
    this.program = gl.createProgram();
    for (const kind of [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER]) {
      const shader = /** @type {WebGLShader} */ (gl.createShader(kind));
      gl.shaderSource(shader, kind === gl.VERTEX_SHADER ? VERTEX_SHADER : FRAGMENT_SHADER);
      gl.compileShader(shader);
      gl.attachShader(this.program, shader);
    }
    gl.linkProgram(this.program);
    if (!gl.getProgramParameter(this.program, gl.LINK_STATUS)) throw new Error(`${gl.getProgramInfoLog(this.program)}`);
    gl.useProgram(this.program);
    const names = ["turn", "target", "scale", "cut", "plain", "alpha", "glow"];
    this.at = Object.fromEntries(names.map((name) => [name, gl.getUniformLocation(this.program, name)]));

    this.meshes = gl.createVertexArray();
    gl.bindVertexArray(this.meshes);
    this.attribute(0, positions, 3, gl.FLOAT);
    this.attribute(1, normals, 4, gl.BYTE);
    this.attribute(2, colours, 4, gl.UNSIGNED_BYTE);
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, indices, gl.STATIC_DRAW);
    this.square = gl.createVertexArray();
    gl.bindVertexArray(this.square);
    // Its buffer stays bound, and is filled anew for each cap.
    this.attribute(0, new Float32Array(12), 3, gl.FLOAT);
    gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
  }

  /** @param {number} location @param {ArrayBufferView} data @param {number} size @param {number} type */
  attribute(location, data, size, type) {
    const { gl } = this;
    gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ARRAY_BUFFER, data, gl.STATIC_DRAW);
    gl.vertexAttribPointer(location, size, type, type !== gl.FLOAT, 0, 0);
    gl.enableVertexAttribArray(location);
  }

  /** @param {Shown[]} shown @param {Camera} camera @param {?Cut} cut */
  draw(shown, camera, cut) {
    const { gl } = this;
    this.begin(camera, cut);
    // What is smaller may lie within what is larger.
    const largestFirst = [...shown].sort((a, b) => Math.abs(b.shape.volume ?? 0) - Math.abs(a.shape.volume ?? 0));
    const solids = largestFirst.filter((each) => !each.isFaded);
    for (const each of solids) this.shade(each, 1);
    for (const { shape, isSelected } of solids) {
      const colour = isSelected ? [1, 0.85, 0.2] : (shape.colour ?? PLAIN_COLOUR).map((channel) => channel / 300);
      this.cap(shape, camera, cut, [...colour, 1]);
    }
    gl.enable(gl.BLEND);
    for (const each of largestFirst.filter((each) => each.isFaded).reverse()) {
      // Only its nearest side shows.
      gl.colorMask(false, false, false, false);
      this.shade(each, FADED_ALPHA);
      gl.colorMask(true, true, true, true);
      this.shade(each, FADED_ALPHA);
    }
    // What is selected shows through what hides it.
    gl.depthFunc(gl.GREATER);
    gl.depthMask(false);
    gl.enable(gl.CULL_FACE);
    for (const each of shown.filter((each) => each.isSelected)) this.shade(each, FADED_ALPHA);
    gl.disable(gl.CULL_FACE);
    gl.depthMask(true);
    gl.disable(gl.BLEND);
  }

  /**
   * The shape under a point of the canvas. The canvas has to be drawn again afterwards.
   * @param {Shape[]} shapes @param {Camera} camera @param {?Cut} cut @param {number} x @param {number} y
   */
  pick(shapes, camera, cut, x, y) {
    const { gl } = this;
    // All the samples of a pixel then see one point, so that no two numbers are blended.
    this.begin(camera.closeUp(x, y), cut);
    /** @type {(index: number) => number[]} */
    const code = (index) => [...vector((byte) => (((index + 1) >> (8 * byte)) & 255) / 255), 1];
    shapes.forEach((shape, index) => {
      gl.uniform4fv(this.at.plain, code(index));
      this.triangles(shape);
    });
    shapes.forEach((shape, index) => this.cap(shape, camera, cut, code(index)));
    const pixel = new Uint8Array(4);
    gl.readPixels(this.canvas.width >> 1, this.canvas.height >> 1, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, pixel);
    return shapes[(pixel[0] | (pixel[1] << 8) | (pixel[2] << 16)) - 1] ?? null;
  }

  /** @param {Camera} camera @param {?Cut} cut */
  begin(camera, cut) {
    const { gl, canvas, at } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    gl.viewport(0, 0, width, height);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT | gl.STENCIL_BUFFER_BIT);
    gl.enable(gl.DEPTH_TEST);
    gl.depthFunc(gl.LEQUAL);
    gl.bindVertexArray(this.meshes);
    gl.uniformMatrix3fv(at.turn, false, camera.axes().flat());
    gl.uniform3fv(at.target, camera.target);
    const [pixel, depth] = [camera.pixel(), 1 + Math.hypot(...camera.target)];
    gl.uniform3f(at.scale, 2 / (pixel * canvas.clientWidth), 2 / (pixel * canvas.clientHeight), -1 / depth);
    this.setCut(cut);
  }

  /** @param {?Cut} cut */
  setCut(cut) {
    const plane = cut ? [...vector((axis) => (axis === cut.axis ? cut.side : 0)), -cut.side * cut.offset] : [0, 0, 0, 0];
    this.gl.uniform4fv(this.at.cut, plane);
  }

  /** @param {Shown} shown @param {number} alpha */
  shade({ shape, isSelected }, alpha) {
    const { gl, at } = this;
    gl.uniform4f(at.plain, 0, 0, 0, 0);
    gl.uniform1f(at.alpha, alpha);
    gl.uniform1f(at.glow, Number(isSelected));
    this.triangles(shape);
  }

  /** @param {Shape} shape */
  triangles({ triangles, first }) {
    this.gl.drawElements(this.gl.TRIANGLES, 3 * triangles, this.gl.UNSIGNED_INT, 12 * first);
  }

  /**
   * Closes a solid where it is cut. The plane is inside it at those pixels that have an odd number of its faces behind.
   * @param {Shape} shape @param {Camera} camera @param {?Cut} cut @param {number[]} colour
   */
  cap(shape, camera, cut, colour) {
    const { gl } = this;
    if (!cut || shape.volume === null || camera.axes()[2][cut.axis] * cut.side <= 0) return;
    if (cut.offset <= shape.box[0][cut.axis] || cut.offset >= shape.box[1][cut.axis]) return;
    gl.disable(gl.DEPTH_TEST);
    gl.enable(gl.STENCIL_TEST);
    gl.stencilFunc(gl.ALWAYS, 0, 255);
    gl.stencilOp(gl.KEEP, gl.KEEP, gl.INVERT);
    gl.colorMask(false, false, false, false);
    this.triangles(shape);

    /** @type {(corner: number) => Vector} */
    const cornerAt = (corner) =>
      vector((axis) => (axis === cut.axis ? cut.offset : shape.box[(corner >> ((axis - cut.axis + 2) % 3)) & 1][axis]));
    gl.bindVertexArray(this.square);
    gl.bufferSubData(gl.ARRAY_BUFFER, 0, new Float32Array([0, 1, 2, 3].flatMap(cornerAt)));
    gl.uniform4fv(this.at.plain, colour);
    this.setCut(null);
    gl.enable(gl.DEPTH_TEST);
    gl.depthFunc(gl.ALWAYS);
    gl.stencilFunc(gl.NOTEQUAL, 0, 255);
    gl.stencilOp(gl.ZERO, gl.ZERO, gl.ZERO);
    gl.colorMask(true, true, true, true);
    gl.drawArrays(gl.TRIANGLE_STRIP, 0, 4);

    gl.clear(gl.STENCIL_BUFFER_BIT);
    gl.disable(gl.STENCIL_TEST);
    gl.depthFunc(gl.LEQUAL);
    gl.bindVertexArray(this.meshes);
    this.setCut(cut);
  }
}
