// Marching squares: the segments of each case, as [from edge, to edge], with the inside on their left.
//
//   8 --0-- 4    A case is the sum of its inside corners.
//   |       |    Cases 5 and 10 keep their inside corners apart.
//   3       1
//   |       |
//   1 --2-- 2
//
// Generated from crates/core/src/march/tables/rule.rs by `REGENERATE_TABLES=1 cargo test --lib tables`.
[
    /*  0 0000 */ &[],
    /*  1 0001 */ &[[2, 3]],
    /*  2 0010 */ &[[1, 2]],
    /*  3 0011 */ &[[1, 3]],
    /*  4 0100 */ &[[0, 1]],
    /*  5 0101 */ &[[2, 3], [0, 1]],
    /*  6 0110 */ &[[0, 2]],
    /*  7 0111 */ &[[0, 3]],
    /*  8 1000 */ &[[3, 0]],
    /*  9 1001 */ &[[2, 0]],
    /* 10 1010 */ &[[1, 2], [3, 0]],
    /* 11 1011 */ &[[1, 0]],
    /* 12 1100 */ &[[3, 1]],
    /* 13 1101 */ &[[2, 1]],
    /* 14 1110 */ &[[3, 2]],
    /* 15 1111 */ &[],
]
