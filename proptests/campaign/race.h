// A race in real time, which a backend may lose only now and then, made into a short program that
// it loses every time.
#pragma once

#include "proptests/campaign/worker.h"
#include "proptests/shrink/shrink.h"

namespace memspace::campaigning {

class Race {
 public:
  // Of the request, `still_fails` is not used.
  Race(Worker& worker, double op_timeout, ShrinkRequest request);

  // Nothing if no stall makes the program fail each time, and pass once its queues are drained.
  std::optional<Program> shrunk(const Program& program);

 private:
  bool is_lost(const Program& program, int times);
  std::optional<Program> steadied(Program program);
  Program shortened(const Program& program);
  void shrink_from(const Program& start, double least_stall, int losses,
                   std::vector<Program>& taken);

  Worker& worker_;
  double op_timeout_;
  ShrinkRequest request_;
  CaseFailure symptom_;  // of the last race that was lost
};

}  // namespace memspace::campaigning
