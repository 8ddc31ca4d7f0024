#pragma once

#include <functional>
#include <utility>
#include <vector>

#include <weir/result.hpp>
#include <weir/topic_partition.hpp>

namespace weir::consumer {

/// Answers to a question about several partitions. They may come in instalments, so that one which is slow holds up
/// no other; each partition is answered exactly once.
template <class T>
using PartitionAnswers = std::vector<std::pair<TopicPartition, Result<T>>>;

template <class T>
using AnswerCallback = std::function<void(PartitionAnswers<T>)>;

}  // namespace weir::consumer
