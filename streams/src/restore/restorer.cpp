#include "streams/src/restore/restorer.hpp"

#include <algorithm>
#include <utility>

#include "client/src/host/host.hpp"

namespace weir::streams {
namespace {

using namespace std::chrono_literals;
using Stage = RestoreProgress::Stage;

/// How soon new and cancelled restorations are noticed while a changelog is silent.
constexpr client::Millis poll_timeout = 100ms;
constexpr client::Millis log_interval = 10s;
constexpr client::Millis longest_priority_without_progress = 2s;
constexpr client::Millis longest_wait_for_refill = 15s;
constexpr client::Millis refill_lookup_interval = 1s;

/// Short at first, since nothing is read meanwhile.
client::Millis lookup_timeout(int failures) { return 1s * (1 << std::min(failures, 3)); }

/// While there is anything to read, a lookup that keeps failing gets a small part of the time.
client::Millis lookup_backoff(int failures, bool is_reading) {
  return is_reading ? 4 * lookup_timeout(failures - 1) : poll_timeout * (1 << std::min(failures, 4));
}

void note_strays(std::span<const RecordView> records, RestoredChangelog& changelog) {
  std::string buffer;
  for (const RecordView& record : records) {
    if (!record.key) continue;
    const auto key = changelog.spec->layout.storage_key(*record.key, buffer);
    if (record.value && key && !changelog.store->get(*key)) {
      changelog.stray_keys.emplace(*record.key);
    } else if (const auto stray = changelog.stray_keys.find(*record.key); stray != changelog.stray_keys.end()) {
      changelog.stray_keys.erase(stray);
    }
  }
}

}  // namespace

Restorer::Restorer(std::unique_ptr<RestoreConsumer> consumer, client::Millis timeout, client::Logger log,
                   Listener listener, ChangelogInspector::Context context)
    : consumer_(std::move(consumer)),
      timeout_(timeout),
      log_(std::move(log)),
      listener_(std::move(listener)),
      inspector_(*consumer_, std::move(context), log_) {}

std::shared_ptr<Restoration> Restorer::restore(TaskId task, StateLease state, const Stores& stores) {
  return submit(task, TaskRole::active, std::move(state), stores);
}

std::shared_ptr<Restoration> Restorer::follow(TaskId task, StateLease state, const Stores& stores) {
  return submit(task, TaskRole::standby, std::move(state), stores);
}

std::shared_ptr<Restoration> Restorer::submit(TaskId task, TaskRole role, StateLease state, const Stores& stores) {
  auto restoration = std::make_shared<Restoration>();
  Job job{task, role, std::move(state), restoration, Patience(timeout_)};
  for (const auto& [partition, store] : stores) job.changelogs[partition].store = store;
  const std::lock_guard lock(mutex_);
  if (!stopped_) new_jobs_.push_back(std::move(job));
  submitted_.notify();
  return restoration;
}

void Restorer::wait_for_work(client::Millis timeout, const std::stop_token& stop) {
  // A poll does its own waiting, unless it fails at once.
  if (!assigned_.empty() && !last_turn_failed_) return;
  std::unique_lock lock(mutex_);
  const auto deadline = client::after(client::host().now(), jobs_.empty() ? timeout : std::min(timeout, poll_timeout));
  submitted_.wait(lock, deadline, stop, [&] { return !new_jobs_.empty(); });
}

void Restorer::run_once(client::Time now, const std::stop_token& stop) {
  {
    const std::lock_guard lock(mutex_);
    jobs_.splice(jobs_.end(), new_jobs_);
  }
  // First, because a promoted standby has two jobs for the same stores.
  end_finished_jobs();
  look_up(now, stop);
  end_finished_jobs();
  inspector_.survey(now, stop);
  auto result = update_assignment(now);
  if (result && !assigned_.empty()) result = read(now, stop);
  last_turn_failed_ = !result;
  if (!result && !stop.stop_requested()) handle(result.error(), now);
  for (Job& job : jobs_) {
    attempt(job, [&] { job.state->maintain(now); });
    log_progress(job, now);
  }
  end_finished_jobs();
  if (jobs_.empty()) update_assignment(now).value();
}

void Restorer::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
    jobs_.splice(jobs_.end(), new_jobs_);
  }
  for (const Job& job : jobs_) {
    for (const auto& [partition, changelog] : job.changelogs) {
      if (changelog.is_behind()) report(job, partition, Stage::suspended);
    }
  }
  jobs_.clear();
}

// Those that have not failed yet go first and apart, so that they never wait for one that has.
void Restorer::look_up(client::Time now, const std::stop_token& stop) {
  const bool is_reading = now < restores_have_priority_until_ && !assigned_.empty();
  Partitions fresh;
  Partitions retries;
  int most_failures = 0;
  for (const Job& job : jobs_) {
    for (const auto& [partition, changelog] : job.changelogs) {
      if (changelog.end || (changelog.waiting_since && now < changelog.last_lookup + refill_lookup_interval)) continue;
      const int failures = changelog.failed_lookups;
      const bool gives_way = is_reading || (job.role == TaskRole::standby && !assigned_.empty());
      if (failures == 0) {
        fresh.push_back(partition);
      } else if (now >= changelog.last_lookup + lookup_backoff(failures, gives_way)) {
        retries.push_back(partition);
        most_failures = std::max(most_failures, failures);
      }
    }
  }
  if (fresh.empty() && retries.empty()) return;
  const Wait wait(lookup_timeout(fresh.empty() ? most_failures : 0), stop);
  const auto answers = inspector_.look_up(fresh.empty() ? retries : fresh, wait);
  if (stop.stop_requested()) return;
  for (const auto& answer : answers) {
    const TopicPartition& partition = answer.first;
    const auto& finding = answer.second;
    Job& job = *job_of(partition);
    if (finding) {
      attempt(job, [&] { judge(job, *finding, now); });
      continue;
    }
    Changelog& changelog = job.changelogs.at(partition);
    changelog.last_lookup = now;
    // The first try is short, and may well fail on a connection that is still being made.
    if (++changelog.failed_lookups % 10 == 2) {
      log_.warn("cannot look up changelog {}: {}", to_string(partition), finding.error().message());
    }
    tolerate(job, finding.error(), now);
  }
}

void Restorer::judge(Job& job, const ChangelogInspector::Finding& finding, client::Time now) {
  const ChangelogFacts& facts = finding.facts;
  Changelog& changelog = job.changelogs.at(facts.partition);
  const CommittedStore& store = *changelog.store;
  Doubt& doubt = doubts_[facts.partition];
  // The changelog may have grown past the store again by the next time.
  doubt.has_diverged |= store.changelog_offset() > facts.bounds.end;
  Verdict verdict = judge_store(facts, {store.identity(), store.changelog_offset(), doubt.has_diverged}, job.role,
                                inspector_.policy());
  if (verdict.action == Verdict::Action::refuse) throw Exception(*verdict.error);
  if (verdict.action == Verdict::Action::wait) return await_refill(job, changelog, verdict, now);
  if (verdict.action == Verdict::Action::resume && doubt.has_missed_deletes) {
    verdict = {Verdict::Action::rebuild,
               missed_deletes(facts.partition, inspector_.delete_retention(facts.partition.topic))};
  }
  doubts_.erase(facts.partition);
  begin(job, finding, verdict, now);
}

// An active task waits a little for the instance that has its copy to join. It also lets this instance finish its own
// refills, so that instances which are started one after the other each get their part done.
void Restorer::await_refill(Job& job, Changelog& changelog, const Verdict& verdict, client::Time now) {
  if (!changelog.waiting_since) {
    log_.warn("task {} waits for another instance to refill the changelog of store {}, which {}", to_string(job.task),
              changelog.store->name(), verdict.reason);
  }
  if (!changelog.waiting_since || is_refilling()) changelog.waiting_since = now;
  changelog.last_lookup = now;
  if (verdict.error && now - *changelog.waiting_since >= std::min(timeout_, longest_wait_for_refill)) {
    throw Exception(*verdict.error);
  }
}

bool Restorer::is_refilling() {
  std::erase_if(refills_, [](const auto& each) {
    const auto restoration = each.lock();
    return !restoration || restoration->cancelled || !restoration->awaits_refill;
  });
  const auto prepares_one = [](const Job& job) {
    return std::ranges::any_of(job.changelogs, [](const auto& entry) {
      return entry.second.is_behind() && (entry.second.is_catching_up || entry.second.searched);
    });
  };
  return !refills_.empty() || std::ranges::any_of(jobs_, prepares_one);
}

void Restorer::begin(Job& job, const ChangelogInspector::Finding& finding, const Verdict& verdict, client::Time now) {
  const TopicPartition& partition = finding.facts.partition;
  const ChangelogBounds& bounds = finding.facts.bounds;
  Changelog& changelog = job.changelogs.at(partition);
  CommittedStore& store = *changelog.store;
  changelog = {.store = &store,
               .end = bounds.end,
               .is_catching_up = verdict.action == Verdict::Action::catch_up,
               .found = {&store, finding.store, bounds, finding.facts.expires,
                         find_mark(finding.facts.progress.marks, partition.topic)}};
  if (verdict.action == Verdict::Action::rebuild) {
    if (!verdict.reason.empty()) log_.warn("store {} is rebuilt from its changelog: {}", store.name(), verdict.reason);
    store.reset(bounds.identity, bounds.beginning);
    inspector_.history().note_empty(partition, finding.time);
    changelog.guard.emplace(inspector_.history(), finding.time, bounds.beginning);
  } else if (verdict.action == Verdict::Action::refill) {
    log_.warn("store {} refills the changelog {}, which {}", store.name(), to_string(partition), verdict.reason);
    changelog.found.needs_refill = true;
    changelog.searched = bounds.beginning;
  } else {
    if (store.identity() != bounds.identity) store.rebase(bounds.identity, store.changelog_offset());
    // A store that catches up for a refill is all there is, whatever it may miss.
    if (!changelog.is_catching_up) changelog.guard.emplace(inspector_.history(), finding.time, std::nullopt);
  }
  inspector_.watch(finding);
  changelog.start = changelog.position();
  reading_.erase(partition);
  if (job.role == TaskRole::standby) return;
  report(job, partition, Stage::started);
  if (!changelog.is_behind()) return report(job, partition, Stage::finished);
  log_.info("task {} restores {} from offset {} to {}", to_string(job.task), to_string(partition), changelog.start,
            bounds.end);
  job.next_log = now + log_interval;
  restores_have_priority_until_ = now + longest_priority_without_progress;
}

Result<void> Restorer::update_assignment(client::Time now) {
  Partitions wanted;
  const auto want = [&](TaskRole role) {
    for (const Job& job : jobs_) {
      if (job.role != role) continue;
      for (const auto& [partition, changelog] : job.changelogs) {
        if (role == TaskRole::standby ? changelog.end.has_value() : changelog.is_behind()) wanted.push_back(partition);
      }
    }
  };
  want(TaskRole::active);
  if (wanted.empty() || now >= restores_have_priority_until_) want(TaskRole::standby);
  PartitionOffsets seeks;
  for (const TopicPartition& partition : wanted) {
    if (!reading_.contains(partition)) {
      seeks[partition] = job_of(partition)->changelogs.at(partition).position();
    }
  }
  if (wanted == assigned_ && seeks.empty()) return {};
  if (auto assigned = consumer_->assign(wanted); !assigned) return assigned;
  for (const auto& [partition, offset] : seeks) {
    if (auto sought = consumer_->seek(partition, offset); !sought) return sought;
  }
  reading_ = {wanted.begin(), wanted.end()};
  assigned_ = std::move(wanted);
  return {};
}

Result<void> Restorer::read(client::Time now, const std::stop_token& stop) {
  const auto fetched = consumer_->poll({poll_timeout, stop});
  if (!fetched) return fetched.error();
  for (const PartitionRecords& run : fetched->partitions) {
    if (Job* job = job_of(run.partition)) attempt(*job, [&] { apply(*job, run, now); });
  }
  return {};
}

void Restorer::apply(Job& job, const PartitionRecords& run, client::Time now) {
  Changelog& changelog = job.changelogs.at(run.partition);
  if (!changelog.end) return;
  const bool was_behind = changelog.is_behind();
  const client::Millis retention = inspector_.delete_retention(run.partition.topic);
  if (changelog.guard &&
      changelog.guard->may_miss_deletes(changelog.position(), run, retention, inspector_.wall_time())) {
    doubts_[run.partition].has_missed_deletes = true;
    changelog.end.reset();
    return;
  }
  // The position, not the last record: a changelog may end in transaction markers or a compacted gap.
  if (changelog.searched) {
    note_strays(run.records, changelog.found);
    changelog.searched = run.next_offset;
  } else {
    changelog.store->restore(run.records, run.next_offset).value();
    changelog.records += std::ssize(run.records);
  }
  job.patience.note_progress();
  // While it catches up, a store is saved less often, and so writes each key fewer times.
  if (!changelog.is_behind()) changelog.store->limit_replay();
  if (job.role == TaskRole::standby) return;
  restores_have_priority_until_ = now + longest_priority_without_progress;
  if (was_behind && !run.records.empty()) report(job, run.partition, Stage::batch);
  if (was_behind && !changelog.is_behind()) report(job, run.partition, Stage::finished);
  if (changelog.is_catching_up && !changelog.is_behind()) changelog.end.reset();
}

void Restorer::handle(const Error& error, client::Time now) {
  const TopicPartition partition{error.topic().value_or(""), error.partition().value_or(-1)};
  Job* concerned = job_of(partition);
  if (concerned != nullptr &&
      (error.code() == ErrorCode::offset_out_of_range || error.code() == ErrorCode::log_truncated)) {
    Changelog& changelog = concerned->changelogs.at(partition);
    log_.warn("store {} has lost its place in its changelog: {}", changelog.store->name(), error.message());
    changelog.end.reset();
    doubts_[partition].has_diverged = true;
    return;
  }
  log_.warn("cannot restore: {}", error.message());
  for (Job& job : jobs_) {
    if (concerned == nullptr || concerned == &job) tolerate(job, error, now);
  }
}

void Restorer::log_progress(Job& job, client::Time now) const {
  if (now < job.next_log) return;
  job.next_log = now + log_interval;
  for (const auto& [partition, changelog] : job.changelogs) {
    if (!changelog.is_behind()) continue;
    log_.info("task {} has restored {} up to offset {} of {}", to_string(job.task), to_string(partition),
              changelog.position(), *changelog.end);
  }
}

void Restorer::report(const Job& job, const TopicPartition& partition, Stage stage) const {
  if (!listener_ || job.role == TaskRole::standby) return;
  const Changelog& changelog = job.changelogs.at(partition);
  try {
    listener_({stage, job.task, changelog.store->name(), partition, changelog.start, changelog.position(),
               *changelog.end, changelog.records});
  } catch (...) {
    log_.error("the listener for restore progress failed: {}", current_error().message());
  }
}

void Restorer::end_finished_jobs() {
  const auto is_restored = [](const auto& entry) { return entry.second.end && !entry.second.is_behind(); };
  for (auto job = jobs_.begin(); job != jobs_.end();) {
    const bool restored = job->role == TaskRole::active && std::ranges::all_of(job->changelogs, is_restored);
    if (!restored && !job->error && !job->handle->cancelled) {
      ++job;
      continue;
    }
    std::int64_t records = 0;
    for (const auto& [partition, changelog] : job->changelogs) {
      records += changelog.records;
      if (changelog.is_behind()) report(*job, partition, Stage::suspended);
    }
    if (restored && !job->error) log_.info("task {} restored {} records", to_string(job->task), records);
    const auto restoration = job->handle;
    restoration->error = job->error;
    for (auto& [partition, changelog] : job->changelogs) {
      if (restored && changelog.found.needs_refill) restoration->awaits_refill = true;
      restoration->changelogs[partition] = std::move(changelog.found);
    }
    if (restoration->awaits_refill) refills_.push_back(restoration);
    job = jobs_.erase(job);
    restoration->done = true;
  }
}

Restorer::Job* Restorer::job_of(const TopicPartition& partition) {
  const auto job = std::ranges::find_if(jobs_, [&](const Job& each) { return each.changelogs.contains(partition); });
  return job == jobs_.end() ? nullptr : &*job;
}

// Nothing waits for a standby, so it outlasts any outage.
void Restorer::tolerate(Job& job, const Error& error, client::Time now) {
  const bool tolerated =
      job.role == TaskRole::standby ? error.recovery() == Recovery::retry : job.patience.tolerates(error, now);
  if (!tolerated && !job.error) job.error = error;
}

// One task's failure is not another's.
void Restorer::attempt(Job& job, const std::function<void()>& work) {
  try {
    if (!job.error) work();
  } catch (...) {
    job.error = current_error();
  }
}

}  // namespace weir::streams
