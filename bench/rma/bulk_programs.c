// Two whole programs that move blocks of data: a halo stencil and a transpose. An iteration is one
// step of either. Each step feeds the next, so a wrong or late value still shows at the end.

#include <stdlib.h>
#include <string.h>

#include "cases.h"

// The variants. A program without its communication shows how much of the time that takes; its
// results then mean nothing.
enum { kWhole, kComputeOnly };

static double* doubles_of(unsigned char* memory) { return (double*)(void*)memory; }

static MPI_Aint place_of(const struct Trial* trial, int rank, const double* own_cell) {
  return trial->places[rank] + ((const unsigned char*)own_cell - trial->exposed);
}

// The stencil ------------------------------------------------------------------------------------
//
// Jacobi steps for the heat in a tube that warms up, with both ends held. Each rank has a strip of
// rows and a halo row on either side, twice: steps go from one copy to the other.

enum { kWidth = 514, kStripRows = 3, kStripCells = (kStripRows + 2) * kWidth };

static void fill_rows(double* cells, int first_row, int rows) {
  for (int y = 0; y < rows; ++y) {
    for (int x = 0; x < kWidth; ++x) cells[y * kWidth + x] = x + 1000 * (first_row + y);
  }
}

static void relax_row(double* restrict next, const double* above, const double* row,
                      const double* below) {
  for (int x = 1; x < kWidth - 1; ++x) {
    next[x] = 0.25 * (above[x] + below[x] + row[x - 1] + row[x + 1]) + 1;
  }
}

// The first row that is no halo.
static double* strip_at(unsigned char* memory, int64_t step) {
  return doubles_of(memory) + step % 2 * kStripCells + kWidth;
}

static void prepare_stencil(struct Trial* trial) {
  for (int step = 0; step < 2; ++step) {
    fill_rows(strip_at(trial->exposed, step), trial->rank * kStripRows, kStripRows);
  }
}

static void exchange_halos(struct Trial* trial, const double* strip, const int neighbors[2],
                           MPI_Group group) {
  const MPI_Win window = trial->window.handle;
  const double* last = strip + (kStripRows - 1) * kWidth;
  MPI_Win_post(group, 0, window);
  MPI_Win_start(group, 0, window);
  MPI_Put(strip, kWidth, MPI_DOUBLE, neighbors[0], place_of(trial, neighbors[0], last + kWidth),
          kWidth, MPI_DOUBLE, window);
  MPI_Put(last, kWidth, MPI_DOUBLE, neighbors[1], place_of(trial, neighbors[1], strip - kWidth),
          kWidth, MPI_DOUBLE, window);
  MPI_Win_complete(window);
  MPI_Win_wait(window);
}

static void run_stencil(struct Trial* trial, long iterations) {
  const int neighbors[] = {(trial->rank + trial->ranks - 1) % trial->ranks,
                           (trial->rank + 1) % trial->ranks};
  MPI_Group group = group_of(neighbors, neighbors[0] == neighbors[1] ? 1 : 2);
  for (int64_t step = trial->done; step < trial->done + iterations; ++step) {
    const double* row = strip_at(trial->exposed, step);
    double* next = strip_at(trial->exposed, step + 1);
    if (trial->variant == kWhole) exchange_halos(trial, row, neighbors, group);
    for (int y = 0; y < kStripRows; ++y, row += kWidth, next += kWidth) {
      relax_row(next, row - kWidth, row, row + kWidth);
    }
  }
  MPI_Group_free(&group);
}

// Takes the same steps on the whole tube, alone. The results agree bit for bit.
static void expect_stencil(struct Trial* trial, unsigned char* image) {
  accept_contents(trial, image);
  const int rows = trial->ranks * kStripRows;
  double* tubes[2];
  for (int i = 0; i < 2; ++i) {
    tubes[i] = allocate_zeroed((size_t)rows * kWidth * sizeof(double));
    fill_rows(tubes[i], 0, rows);
  }
  for (int64_t step = 0; step < trial->done; ++step) {
    const double* tube = tubes[step % 2];
    for (int y = 0; y < rows; ++y) {
      relax_row(tubes[1 - step % 2] + y * kWidth, tube + (y + rows - 1) % rows * kWidth,
                tube + y * kWidth, tube + (y + 1) % rows * kWidth);
    }
  }
  memcpy(strip_at(image, trial->done), tubes[trial->done % 2] + trial->rank * kStripRows * kWidth,
         kStripRows * kWidth * sizeof(double));
  for (int i = 0; i < 2; ++i) free(tubes[i]);
}

// The transpose ----------------------------------------------------------------------------------
//
// A step turns a matrix into its transpose plus 1. Each rank has a band of rows, twice, as above.
// It transposes its blocks into a buffer, and puts each straight to its place in the owner's band.

enum { kOrder = 48, kMatrixCells = kOrder * kOrder };

static int band_rows(const struct Trial* trial) { return kOrder / trial->ranks; }

static double* band_at(const struct Trial* trial, unsigned char* memory, int64_t step) {
  return doubles_of(memory) + step % 2 * band_rows(trial) * kOrder;
}

// With what the band holds after so many steps.
static void fill_band(const struct Trial* trial, unsigned char* memory, int64_t steps) {
  double* cell = band_at(trial, memory, steps);
  const int first = trial->rank * band_rows(trial);
  for (int y = first; y < first + band_rows(trial); ++y) {
    for (int x = 0; x < kOrder; ++x) {
      *cell++ = (double)(steps + (steps % 2 == 0 ? y * kOrder + x : x * kOrder + y));
    }
  }
}

static void prepare_transpose(struct Trial* trial) {
  trial->unsupported = kOrder % trial->ranks != 0;
  fill_band(trial, trial->exposed, 0);
  MPI_Type_vector(band_rows(trial), band_rows(trial), kOrder, MPI_DOUBLE, &trial->type);
  MPI_Type_commit(&trial->type);
}

static void transpose_block(double* restrict to, int to_stride, const double* from, int side) {
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) to[y * to_stride + x] = from[x * kOrder + y] + 1;
  }
}

static void run_transpose(struct Trial* trial, long iterations) {
  const MPI_Win window = trial->window.handle;
  const bool whole = trial->variant == kWhole;
  const int side = band_rows(trial);
  if (whole) MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
  for (int64_t step = trial->done, end = step + iterations; step < end; ++step) {
    const double* band = band_at(trial, trial->exposed, step);
    double* own_block = band_at(trial, trial->exposed, step + 1) + trial->rank * side;
    for (int distance = 1; distance < trial->ranks; ++distance) {
      const int owner = (trial->rank + distance) % trial->ranks;
      double* block = doubles_of(trial->buffer) + owner * side * side;
      transpose_block(block, side, band + owner * side, side);
      if (!whole) continue;
      MPI_Put(block, side * side, MPI_DOUBLE, owner, place_of(trial, owner, own_block), 1,
              trial->type, window);
    }
    transpose_block(own_block, kOrder, band + trial->rank * side, side);
    if (whole) MPI_Win_fence(step + 1 == end ? MPI_MODE_NOSUCCEED : 0, window);
  }
}

static void expect_transpose(struct Trial* trial, unsigned char* image) {
  fill_band(trial, image, trial->done - 1);
  fill_band(trial, image, trial->done);
}

const struct BenchCase kBulkProgramCases[] = {
    {.name = "stencil",
     .bytes = 2 * kStripCells * sizeof(double),
     .own_epochs = true,
     .prepare = prepare_stencil,
     .run = run_stencil,
     .expect = expect_stencil},
    {.name = "stencil-compute",
     .variant = kComputeOnly,
     .bytes = 2 * kStripCells * sizeof(double),
     .own_epochs = true,
     .prepare = prepare_stencil,
     .run = run_stencil,
     .expect = accept_contents},
    {.name = "transpose",
     .bytes = kMatrixCells * sizeof(double),
     .own_epochs = true,
     .prepare = prepare_transpose,
     .run = run_transpose,
     .expect = expect_transpose},
    {.name = "transpose-compute",
     .variant = kComputeOnly,
     .bytes = kMatrixCells * sizeof(double),
     .own_epochs = true,
     .prepare = prepare_transpose,
     .run = run_transpose,
     .expect = accept_contents},
    {0},
};
