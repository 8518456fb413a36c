// Lays a tree out as a version-control graph does: a row for each node, a lane for each line.

interface Node {
  seq: number;
  parent: number | null;
}

export interface Placed<T> {
  node: T;
  row: number;
  lane: number;
  from?: Placed<T>;
}

/**
 * `nodes` are in log order. The child on the way to `trunk`, or else the first, keeps its parent's
 * lane; the others take a free one.
 */
export function layOut<T extends Node>(nodes: T[], trunk?: number): Placed<T>[] {
  const placed = new Map<number | null, Placed<T>>();
  const heirs = new Map<number | null, { seq: number; row: number }>();
  nodes.forEach(({ seq, parent }, row) => {
    if (!heirs.has(parent)) heirs.set(parent, { seq, row });
  });
  for (let row = nodes.length - 1; row >= 0; row--) {
    const node = nodes[row];
    if (!node || node.seq !== trunk) continue;
    heirs.set(node.parent, { seq: node.seq, row });
    trunk = node.parent ?? undefined;
  }
  const lastRow = (seq: number, row: number) => {
    for (let heir = heirs.get(seq); heir; heir = heirs.get(heir.seq)) row = heir.row;
    return row;
  };

  const busyUntil: number[] = [];
  return nodes.map((node, row) => {
    const from = placed.get(node.parent);
    let lane = from?.lane ?? 0;
    if (!from || heirs.get(node.parent)?.seq !== node.seq) {
      const free = busyUntil.findIndex((until) => until < (from?.row ?? row));
      lane = free < 0 ? busyUntil.length : free;
      busyUntil[lane] = lastRow(node.seq, row);
    }
    const here = { node, row, lane, from };
    placed.set(node.seq, here);
    return here;
  });
}
