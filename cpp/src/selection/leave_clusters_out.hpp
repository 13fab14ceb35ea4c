// Scores candidates by predicting each cluster from all the others.
#pragma once

#include "selection/candidate_scorer.hpp"

namespace leastwise::detail {

Scores leave_clusters_out(CandidateScorer& scorer, const View& numbers);

}  // namespace leastwise::detail
