#include "backends/cuda/stock.h"

#include <utility>

namespace memspace::cuda {

std::unique_ptr<Stock> Shelf::exchange(std::unique_ptr<Stock> stock) {
  const std::lock_guard lock{mutex_};
  return std::exchange(stock_, std::move(stock));
}

std::shared_ptr<Stock> Shelf::borrow(const Api& api, int gpus_wanted) {
  std::unique_ptr<Stock> stock = exchange(nullptr);
  if (stock) {
    stock->gpus.use(gpus_wanted);
  } else {
    stock = std::make_unique<Stock>(api, gpus_wanted);
  }
  return {stock.release(), [this](Stock* borrowed) {
            std::unique_ptr<Stock> owned{borrowed};
            if (!owned->gpus.has_failed()) exchange(std::move(owned));
          }};
}

}  // namespace memspace::cuda
