#include "datatype/cursor.hpp"

namespace plumb::core {

// Descends from the shape to the innermost loop that holds the next byte. That byte starts a piece,
// because only whole loops end.
void Cursor::find_loop() {
  std::uint64_t position = shape_.count * shape_.layout->size() - later_;
  loop_ = {shape_.layout, 0, shape_.count, 0, shape_.layout->extent()};
  for (;;) {
    const std::uint64_t passed = position / loop_.layout->size();
    position %= loop_.layout->size();
    loop_.items -= passed;
    loop_.offset = wrapping_step(loop_.offset, passed, loop_.stride);

    const auto pieces = loop_.layout->pieces();
    const auto after = std::partition_point(
        pieces.begin(), pieces.end(), [&](const Piece& piece) { return piece.start <= position; });
    loop_.piece = static_cast<std::size_t>(after - pieces.begin()) - 1;
    const Piece& piece = pieces[loop_.piece];
    position -= piece.start;
    if (position == 0) return;
    loop_ = {piece.inner, 0, piece.run.count, wrapping_add(loop_.offset, piece.run.offset),
             piece.run.stride};
  }
}

void Cursor::advance() {
  if (loop_.items == 0) find_loop();
  const Piece* piece = &loop_.layout->pieces()[loop_.piece];
  while (piece->inner != nullptr) {
    loop_ = {piece->inner, 0, piece->run.count, wrapping_add(loop_.offset, piece->run.offset),
             piece->run.stride};
    piece = loop_.layout->pieces().data();
  }
  run_ = piece->run;
  run_.offset = wrapping_add(run_.offset, loop_.offset);
  later_ -= run_.bytes();

  if (++loop_.piece == loop_.layout->pieces().size()) {
    loop_.piece = 0;
    loop_.offset = wrapping_add(loop_.offset, loop_.stride);
    --loop_.items;
  }
}

}  // namespace plumb::core
