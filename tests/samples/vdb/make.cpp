// Writes the samples in this folder with OpenVDB itself:
//     c++ -std=c++17 make.cpp -lopenvdb -ltbb -o /tmp/make && /tmp/make && gzip -9nf *.vdb

#include <openvdb/io/Stream.h>
#include <openvdb/openvdb.h>
#include <openvdb/tools/SignedFloodFill.h>

#include <fstream>

using namespace openvdb;

// Every shape is a box of whole voxels, so that its volume is known exactly and the files pack well.
// This one is the distance to the faces of the voxels from (-13, -2, 3) to (16, 27, 42), in a band of two.
template <class Grid> typename Grid::Ptr level_set(const std::string& name) {
    auto grid = Grid::create(2);
    auto voxels = grid->getAccessor();
    for (Coord at : CoordBBox(Coord(-16, -5, 0), Coord(19, 30, 45))) {
        double distance = std::max({std::abs(at.x() - 1.5) - 15, std::abs(at.y() - 12.5) - 15, std::abs(at.z() - 22.5) - 20});
        if (std::abs(distance) < 2) voxels.setValue(at, distance);
    }
    tools::signedFloodFill(grid->tree());
    grid->setGridClass(GRID_LEVEL_SET);
    grid->setTransform(math::Transform::createLinearTransform(0.5));
    grid->setName(name);
    return grid;
}

// Ones from (-8, 0, 0) to (127, 127, 129), mostly in active tiles of both sizes.
FloatGrid::Ptr fog(const std::string& name) {
    auto grid = FloatGrid::create(0);
    grid->fill(CoordBBox(Coord(-8, 0, 0), Coord(127, 127, 129)), 1);
    grid->setGridClass(GRID_FOG_VOLUME);
    grid->setName(name);
    return grid;
}

void write(const std::string& name, const GridPtrVec& grids, uint32_t compression = io::COMPRESS_BLOSC | io::COMPRESS_ACTIVE_MASK) {
    io::File file(name + ".vdb");
    file.setCompression(compression);
    file.write(grids);
}

int main() {
    initialize();
    auto box = level_set<FloatGrid>("box");
    write("plain", {box}, io::COMPRESS_NONE);
    write("mask", {box}, io::COMPRESS_ACTIVE_MASK);
    // OpenVDB does not zip a grid that says it is a level set.
    auto unclassed = box->deepCopy();
    unclassed->clearGridClass();
    write("zip", {unclassed}, io::COMPRESS_ZIP);
    write("zip-mask", {unclassed}, io::COMPRESS_ZIP | io::COMPRESS_ACTIVE_MASK);
    write("blosc", {box}, io::COMPRESS_BLOSC);
    write("blosc-mask", {box});
    write("double", {level_set<DoubleGrid>("box")});
    std::ofstream stream("stream.vdb", std::ios::binary);
    io::Stream(stream).write(GridPtrVec{box});

    auto half = box->deepCopy();
    half->setSaveFloatAsHalf(true);
    write("half", {half});
    write("half-plain", {half}, io::COMPRESS_NONE);
    write("fog", {fog("density")});

    // It shares the tree of the box, and takes (i, j, k) to (10 + 2j, 20 + i, 30 + k + i/2), which mirrors.
    auto sheared = box->copy();
    sheared->setName("sheared");
    sheared->setTransform(math::Transform::createLinearTransform(Mat4d(0., 1., .5, 0., 2., 0., 0., 0., 0., 0., 1., 0., 10., 20., 30., 1.)));
    auto frustum = box->copy();
    frustum->setName("frustum");
    frustum->setTransform(math::Transform::createFrustumTransform(BBoxd(Vec3d(-20), Vec3d(50)), 0.5, 10, 1));
    auto velocity = Vec3SGrid::create();
    velocity->setName("velocity");
    velocity->tree().setValue(Coord(1, 2, 3), Vec3s(1, 2, 3));
    write("several", {velocity, box, sheared, frustum, fog("smoke")});

    // Boxes of many sizes along x, so that each slab has other columns and rows.
    auto row = FloatGrid::create(0);
    for (int n = 0; n < 40; n++) {
        Coord first(12 * n, n * 37 % 90, n * 53 % 140);
        row->fill(CoordBBox(first, first.offsetBy(n % 15, n * 7 % 40, n * 11 % 70)), 1 + n % 3);
    }
    write("row", {row});

    // Two voxels in a box of 8,000 along each axis.
    auto apart = FloatGrid::create(0);
    apart->tree().setValue(Coord(-4000), 1);
    apart->tree().setValue(Coord(3999), 1);
    write("apart", {apart});
}
