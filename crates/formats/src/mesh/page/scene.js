// Reads the scene and its arrays from the page. The scripts of this folder are joined into one.
"use strict";

/**
 * @typedef {number[]} Vector
 * @typedef {[Vector, Vector]} Box The least and the greatest corner.
 *
 * @typedef {object} Shape One surface.
 * @property {string} name
 * @property {?string} label
 * @property {number} item Its row in the list, which it shares with its other frames.
 * @property {?number} frame
 * @property {?Vector} colour
 * @property {boolean} coloured Whether each vertex has its own colour.
 * @property {boolean} measured Not so for atoms.
 * @property {boolean} translucent
 * @property {number} vertices
 * @property {number} triangles
 * @property {number} area
 * @property {?number} volume
 * @property {Box} bounds In the world.
 * @property {Box} box The same in the view's coordinates, once unpacked.
 * @property {number} first Its first triangle among all, once unpacked.
 *
 * @typedef {object} Scene
 * @property {Shape[]} objects
 * @property {number} steps
 * @property {?string} units
 * @property {?string} space
 * @property {?Vector} frames
 * @property {?{range: Vector, colours: Vector[]}} scale
 *
 * @typedef {object} Geometry In the view's coordinates, where the scene lies about the origin and has a diagonal of 1.
 * @property {Float32Array} positions
 * @property {Int8Array} normals The fourth number is not 0 at a sharp edge.
 * @property {Uint8Array} colours
 * @property {Uint32Array} indices
 * @property {Vector} middle In the world.
 * @property {number} size The diagonal in the world.
 */

const PLAIN_COLOUR = [226, 206, 174];
/** A vertex is on a sharp edge if one of its faces differs from the mean by more than about 40°. */
const CREASE_COSINE = 0.76;

/** @type {(make: (axis: number) => number) => Vector} */
const vector = (make) => [make(0), make(1), make(2)];

/** @type {(boxes: Box[]) => Box} */
const union = (boxes) =>
  boxes.reduce(
    ([low, high], [min, max]) => [vector((i) => Math.min(low[i], min[i])), vector((i) => Math.max(high[i], max[i]))],
    boxes[0] ?? [vector(() => 0), vector(() => 1)],
  );

/** @type {(box: Box) => Vector} */
const middleOf = ([min, max]) => vector((i) => (min[i] + max[i]) / 2);

/** @type {(box: Box) => number} */
const diagonalOf = ([min, max]) => Math.hypot(...vector((i) => max[i] - min[i]));

/** @type {(base64: string) => Promise<Uint8Array>} */
async function inflated(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** @type {(bytes: Uint8Array) => (triples: number) => Int32Array} */
function reader(bytes) {
  let at = 0;
  return (triples) => {
    const numbers = new Int32Array(3 * triples);
    for (let i = 0; i < numbers.length; i++) {
      let zigzag = 0;
      for (let shift = 0, byte = 128; byte > 127; shift += 7) {
        byte = bytes[at++];
        zigzag |= (byte & 127) << shift;
      }
      numbers[i] = (i < 3 ? 0 : numbers[i - 3]) + ((zigzag >>> 1) ^ -(zigzag & 1));
    }
    return numbers;
  };
}

/** @type {(scene: Scene, base64: string) => Promise<Geometry>} */
async function unpack({ objects, steps }, base64) {
  const read = reader(await inflated(base64));
  const whole = union(objects.map((shape) => shape.bounds));
  const [middle, size] = [middleOf(whole), diagonalOf(whole) || 1];
  const count = objects.reduce((sum, shape) => sum + shape.vertices, 0);
  const [positions, colours] = [new Float32Array(3 * count), new Uint8Array(4 * count)];
  const indices = new Uint32Array(3 * objects.reduce((sum, shape) => sum + shape.triangles, 0));
  let [vertex, triangle] = [0, 0];
  for (const shape of objects) {
    const [min, max] = shape.bounds.map((corner) => vector((i) => (corner[i] - middle[i]) / size));
    const [points, corners] = [read(shape.vertices), read(shape.triangles)];
    const [own, plain] = [shape.coloured ? read(shape.vertices) : null, shape.colour ?? PLAIN_COLOUR];
    for (let i = 0; i < points.length; i++) {
      const axis = i % 3;
      positions[3 * vertex + i] = min[axis] + ((max[axis] - min[axis]) * points[i]) / steps;
      colours[4 * (vertex + (i - axis) / 3) + axis] = own ? own[i] : plain[axis];
    }
    for (let i = 0; i < corners.length; i++) indices[3 * triangle + i] = vertex + corners[i];
    [shape.box, shape.first] = [[min, max], triangle];
    [vertex, triangle] = [vertex + shape.vertices, triangle + shape.triangles];
  }
  return { positions, normals: vertexNormals(positions, indices), colours, indices, middle, size };
}

/** @type {(positions: Float32Array, indices: Uint32Array) => Int8Array} */
function vertexNormals(positions, indices) {
  const [sums, faces] = [new Float32Array(positions.length), new Float32Array(indices.length)];
  for (let face = 0; face < indices.length; face += 3) {
    const a = 3 * indices[face];
    const b = 3 * indices[face + 1];
    const c = 3 * indices[face + 2];
    for (let axis = 0; axis < 3; axis++) {
      const u = (axis + 1) % 3;
      const v = (axis + 2) % 3;
      const part =
        (positions[b + u] - positions[a + u]) * (positions[c + v] - positions[a + v]) -
        (positions[b + v] - positions[a + v]) * (positions[c + u] - positions[a + u]);
      faces[face + axis] = part;
      sums[a + axis] += part;
      sums[b + axis] += part;
      sums[c + axis] += part;
    }
  }
  /** @type {(p: Float32Array, i: number, q: Float32Array, j: number) => number} */
  const product = (p, i, q, j) => p[i] * q[j] + p[i + 1] * q[j + 1] + p[i + 2] * q[j + 2];
  const normals = new Int8Array((4 * positions.length) / 3);
  for (let corner = 0; corner < indices.length; corner++) {
    const face = corner - (corner % 3);
    const vertex = indices[corner];
    const length = Math.sqrt(product(sums, 3 * vertex, sums, 3 * vertex));
    const area = Math.sqrt(product(faces, face, faces, face));
    for (let axis = 0; axis < 3; axis++) normals[4 * vertex + axis] = (127 * sums[3 * vertex + axis]) / length;
    // The normal of a sliver is mostly noise.
    const counts = area > 0.02 * length;
    if (counts && product(sums, 3 * vertex, faces, face) <= CREASE_COSINE * length * area) normals[4 * vertex + 3] = 127;
  }
  return normals;
}
