// The kernels. parameters.h and convert.cl come before this file.
#ifdef HAS_DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

// Finds where an index leads on each side. Gives how many indices from it, and before `end`, lie
// along the fastest axis.
long locate(const Walk* walk, long index, long end, long* from, long* to) {
  const long row = min(end - index, walk->axes[0].extent - index % walk->axes[0].extent);
  *from = walk->source;
  *to = walk->target;
  for (int level = 0; level < walk->rank; ++level) {
    const Axis axis = walk->axes[level];
    const long outer = index / axis.extent, inner = index - outer * axis.extent;
    *from += inner * axis.source_step;
    *to += inner * axis.target_step;
    index = outer;
  }
  return row;
}

// This work-item's share of the walk, a piece of a row at a time.
#define FOR_EACH_ROW                                                                      \
  for (long first = get_global_id(0) * walk.run; first < walk.count;                      \
       first += get_global_size(0) * walk.run)                                            \
    for (long index = first, end = min(first + walk.run, walk.count), row, from, to;      \
         index < end && (row = locate(&walk, index, end, &from, &to)) != 0; index += row)
#define FOR_EACH_ELEMENT \
  for (long i = 0; i < row; ++i, from += walk.axes[0].source_step, to += walk.axes[0].target_step)

// For a fill, the source's offset leads to the piece of the value.
#define MOVE(Unit, piece)                                                                  \
  if (map.action == action_fill) {                                                         \
    FOR_EACH_ELEMENT *(global Unit*)(target + to) = piece;                                 \
  } else {                                                                                 \
    FOR_EACH_ELEMENT *(global Unit*)(target + to) = *(global const Unit*)(source + from);  \
  }                                                                                        \
  break;
#define PIECE (map.value[from / 8] >> from % 8 * 8)

kernel void move_units(global const uchar* source, global uchar* target, Walk walk, Mapping map) {
  FOR_EACH_ROW {
    switch (map.width) {
      case 1: MOVE(uchar, PIECE)
      case 2: MOVE(ushort, PIECE)
      case 4: MOVE(uint, PIECE)
      case 8: MOVE(ulong, PIECE)
      default: MOVE(ulong2, (ulong2)(map.value[0], map.value[1]))
    }
  }
}

void load_field(global const uchar* source, long first, long bits, ulong* halves) {
  halves[0] = halves[1] = 0;
  for (long done = 0, now; done < bits; done += now) {
    const long skip = (first + done) & 7;
    now = min(min(8 - skip, 64 - done % 64), bits - done);
    halves[done / 64] |= (source[(first + done) >> 3] >> skip & ones_of(now)) << done % 64;
  }
}

void store_field(global uchar* target, long first, long bits, const ulong* halves) {
  for (long done = 0, now; done < bits; done += now) {
    const long skip = (first + done) & 7;
    now = min(min(8 - skip, 64 - done % 64), bits - done);
    global uchar* byte = target + ((first + done) >> 3);
    const ulong mask = ones_of(now) << skip, piece = done < 128 ? halves[done / 64] >> done % 64 : 0;
    *byte = (now == 8 ? 0 : *byte & ~mask) | (piece << skip & mask);
  }
}

void apply(const Mapping* map, ulong* halves) {
  if (map->action == action_convert) {
    convert_element(&map->from, &map->to, halves);
  } else if (map->action == action_add_float) {
    if (map->value_bits == 32) halves[0] = as_uint(as_float((uint)halves[0]) + 1.0f);
#ifdef HAS_DOUBLES
    if (map->value_bits == 64) halves[0] = as_ulong(as_double(halves[0]) + 1.0);
#endif
  } else if (map->action != action_copy) {
    const ulong sign = map->action == action_add_signed ? 1UL << (map->value_bits - 1) : 0;
    halves[0] = ((halves[0] ^ sign) - sign + 1) & ones_of(map->result_bits);
  }
}

kernel void map_elements(global const uchar* source, global uchar* target, Walk walk, Mapping map) {
  FOR_EACH_ROW FOR_EACH_ELEMENT {
    if ((to & map.pass_mask) != map.pass) continue;
    ulong halves[2] = {map.value[0], map.value[1]};
    if (map.action != action_fill) {
      load_field(source, from, map.value_bits, halves);
      apply(&map, halves);
    }
    store_field(target, to, map.target_bits, halves);
  }
}

// The work-items share each line, which is dense in global memory. In the tile, lines start `pitch`
// units apart, and a line's units lie `step` apart.
#define FOR_EACH_IN_TILE(Unit, lines, length, pitch, step, statement)   \
  for (int line = 0; line < lines; ++line) {                            \
    for (int i = get_local_id(0); i < length; i += get_local_size(0)) { \
      local Unit* slot = (local Unit*)tile + line * pitch + i * step;   \
      statement;                                                        \
    }                                                                   \
  }                                                                     \
  break;
#define LOAD_TILE(Unit, side)                          \
  FOR_EACH_IN_TILE(Unit, written, read, (side + 1), 1, \
                   *slot = ((global const Unit*)(source + from + line * source_pitch))[i])
#define STORE_TILE(Unit, side)                         \
  FOR_EACH_IN_TILE(Unit, read, written, 1, (side + 1), \
                   ((global Unit*)(target + to + line * target_pitch))[i] = *slot)
#define BY_WIDTH(DO)                      \
  switch (map.width) {                    \
    case 1: DO(uchar, narrow_tile_side)   \
    case 2: DO(ushort, narrow_tile_side)  \
    case 4: DO(uint, narrow_tile_side)    \
    case 8: DO(ulong, wide_tile_side)     \
    default: DO(ulong2, wide_tile_side)   \
  }

// A work-group takes a square at a time through local memory, so that it reads and writes whole
// lines. Axis 0 is dense in the source, and axis 1 in the target. The walk counts squares.
kernel void transpose_tiles(global const uchar* source, global uchar* target, Walk walk,
                            Mapping map) {
  local ulong2 tile[wide_tile_side * (wide_tile_side + 1)];
  const long source_pitch = walk.axes[1].source_step, target_pitch = walk.axes[0].target_step;
  const long side = walk.run;
  for (long square = get_group_id(0); square < walk.count; square += get_num_groups(0)) {
    long from = walk.source, to = walk.target, rest = square;
    int written = 0, read = 0;  // the lengths of its lines
    for (int level = 0; level < walk.rank; ++level) {
      const Axis axis = walk.axes[level];
      const long scale = level < 2 ? side : 1, count = (axis.extent + scale - 1) / scale;
      const long outer = rest / count, index = (rest - outer * count) * scale;
      from += index * axis.source_step;
      to += index * axis.target_step;
      if (level == 0) read = min(side, axis.extent - index);
      if (level == 1) written = min(side, axis.extent - index);
      rest = outer;
    }
    BY_WIDTH(LOAD_TILE)
    barrier(CLK_LOCAL_MEM_FENCE);
    BY_WIDTH(STORE_TILE)
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
