// What the driver has got from CUDA. It outlasts a driver, since a campaign makes one for each
// topology.
#pragma once

#include <memory>
#include <mutex>

#include "backends/cuda/block_cache.h"
#include "backends/cuda/handles.h"

namespace memspace::cuda {

struct Stock {
  Stock(const Api& api, int gpus_wanted) : gpus{api, gpus_wanted} {}

  Gpus gpus;
  Handles handles{gpus};
  BlockSource source{gpus};
  BlockCache cache{gpus, source};
};

// Holds a stock between two drivers of one runtime. For any thread.
class Shelf {
 public:
  // The stock that lies here, or else a new one. It comes back when the pointer ends, unless a call
  // has failed. The shelf must outlive the pointer.
  std::shared_ptr<Stock> borrow(const Api& api, int gpus_wanted);

 private:
  std::unique_ptr<Stock> exchange(std::unique_ptr<Stock> stock);

  std::mutex mutex_;
  std::unique_ptr<Stock> stock_;
};

}  // namespace memspace::cuda
