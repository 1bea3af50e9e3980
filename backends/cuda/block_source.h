// Gets blocks of each kind of memory from CUDA, and gives them back.
#pragma once

#include <cstdint>
#include <map>

#include "backends/cuda/gpus.h"
#include "backends/cuda/host_memory.h"
#include "backends/cuda/mapping.h"

namespace memspace::cuda {

struct RawBlock {
  MemoryKind kind = MemoryKind::pageable;
  Gpu gpu = 0;
  bool pooled = false;
  std::uint64_t bytes = 0;
  void* base = nullptr;  // as CUDA knows it
  HostMemory pages;      // if pageable or registered
};

std::uint64_t promised_alignment(MemoryKind kind);

class BlockSource {
 public:
  explicit BlockSource(Gpus& gpus) : gpus_{gpus} {}
  BlockSource(const BlockSource&) = delete;
  BlockSource& operator=(const BlockSource&) = delete;
  ~BlockSource();

  // A block for that home, as yet without memory.
  RawBlock describe(const Home& home, std::uint64_t bytes) const;
  // False if there is no room. A pooled block is usable only after its GPU's service stream.
  bool obtain(RawBlock& block);
  void give_back(const RawBlock& block);

  // A stream that holds no work between the driver's calls. Selects its GPU.
  cudaStream_t service_stream(Gpu gpu);

 private:
  struct PerGpu {
    cudaStream_t service = nullptr;
    cudaMemPool_t pool = nullptr;
  };

  bool affordable(const RawBlock& block);
  bool ask_for(RawBlock& block);
  cudaMemPool_t pool_of(Gpu gpu);

  Gpus& gpus_;
  std::map<Gpu, PerGpu> per_gpu_;
  std::map<MemoryKind, std::uint64_t> held_bytes_;
};

}  // namespace memspace::cuda
