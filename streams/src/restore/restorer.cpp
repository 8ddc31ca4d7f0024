#include "streams/src/restore/restorer.hpp"

#include <algorithm>
#include <utility>

#include "client/src/host/host.hpp"

namespace weir::streams {
namespace {

using namespace std::chrono_literals;
using Holds = ChangelogLoader::Holds;

/// How soon new and cancelled restorations are noticed while a changelog is silent.
constexpr client::Millis poll_timeout = 100ms;
constexpr client::Millis longest_priority_without_progress = 2s;
constexpr client::Millis longest_wait_for_refill = 15s;
constexpr client::Millis refill_lookup_interval = 1s;

/// Short at first, since nothing is read meanwhile.
client::Millis lookup_timeout(int failures) { return 1s * (1 << std::min(failures, 3)); }

/// While there is anything to read, a lookup that keeps failing gets a small part of the time.
client::Millis lookup_backoff(int failures, bool is_reading) {
  return is_reading ? 4 * lookup_timeout(failures - 1) : poll_timeout * (1 << std::min(failures, 4));
}

Timestamp hosts_wall_time() { return client::host().wall_time(); }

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
                   Listener listener, const RestoreContext& context)
    : timeout_(timeout),
      log_(std::move(log)),
      loader_(std::move(consumer), context.history != nullptr ? *context.history : own_history_,
              context.wall_clock ? context.wall_clock : std::function(hosts_wall_time), log_, std::move(listener)),
      inspector_(loader_, context.plan, context.config, context.directory, log_) {}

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
  if (loader_.has_assignment() && !last_turn_failed_) return;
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
  last_turn_failed_ = !read(now, stop);
  for (Job& job : jobs_) attempt(job, [&] { job.state->maintain(now); });
  end_finished_jobs();
  if (jobs_.empty()) loader_.assign({}).value();
}

void Restorer::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
    jobs_.splice(jobs_.end(), new_jobs_);
  }
  loader_.end_all();
  jobs_.clear();
}

// Those that have not failed yet go first and apart, so that they never wait for one that has.
void Restorer::look_up(client::Time now, const std::stop_token& stop) {
  const bool is_reading = now < restores_have_priority_until_ && loader_.has_assignment();
  Partitions fresh;
  Partitions retries;
  int most_failures = 0;
  for (const Job& job : jobs_) {
    for (const auto& [partition, changelog] : job.changelogs) {
      if (changelog.progress != nullptr) continue;
      if (changelog.waiting_since && now < changelog.last_lookup + refill_lookup_interval) continue;
      const int failures = changelog.failed_lookups;
      const bool gives_way = is_reading || (job.role == TaskRole::standby && loader_.has_assignment());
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
  if (verdict.action == Verdict::Action::resume && !doubt.missed_deletes.empty()) {
    verdict = {Verdict::Action::rebuild, doubt.missed_deletes};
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
      return entry.second.is_loading() && (entry.second.is_catching_up || entry.second.found.needs_refill);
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
               .is_catching_up = verdict.action == Verdict::Action::catch_up,
               .found = {&store, finding.store, bounds, finding.facts.expires,
                         find_mark(finding.facts.progress.marks, partition.topic)}};
  ChangelogLoader::Load load{job.task, store.name(), partition, bounds, bounds.beginning};
  load.is_awaited = job.role == TaskRole::active;
  if (verdict.action == Verdict::Action::rebuild) {
    if (!verdict.reason.empty()) log_.warn("store {} is rebuilt from its changelog: {}", store.name(), verdict.reason);
    store.reset(bounds.identity, bounds.beginning);
    load.holds = Holds::nothing;
  } else if (verdict.action == Verdict::Action::refill) {
    log_.warn("store {} refills the changelog {}, which {}", store.name(), to_string(partition), verdict.reason);
    changelog.found.needs_refill = true;
    load.holds = Holds::last_copy;
  } else {
    if (store.identity() != bounds.identity) store.rebase(bounds.identity, store.changelog_offset());
    load.offset = store.changelog_offset();
    // A store that catches up for a refill is all there is, whatever it may miss.
    load.holds = changelog.is_catching_up ? Holds::last_copy : Holds::earlier_records;
  }
  inspector_.watch(finding);
  changelog.progress = &loader_.begin(load);
  if (load.is_awaited && changelog.is_loading())
    restores_have_priority_until_ = now + longest_priority_without_progress;
}

Partitions Restorer::wanted(client::Time now) const {
  Partitions partitions;
  const auto want = [&](TaskRole role) {
    for (const Job& job : jobs_) {
      if (job.role != role) continue;
      for (const auto& [partition, changelog] : job.changelogs) {
        if (changelog.is_loading() || (role == TaskRole::standby && changelog.is_loaded()))
          partitions.push_back(partition);
      }
    }
  };
  want(TaskRole::active);
  if (partitions.empty() || now >= restores_have_priority_until_) want(TaskRole::standby);
  return partitions;
}

bool Restorer::read(client::Time now, const std::stop_token& stop) {
  const auto assigned = loader_.assign(wanted(now));
  if (assigned && !loader_.has_assignment()) return true;
  const auto batch = assigned ? loader_.read({poll_timeout, stop}) : assigned.error();
  if (!batch) {
    handle(batch.error(), now);
    return false;
  }
  for (const ChangelogLoader::LostPlace& lost : batch->lost) note_doubt(lost);
  for (const PartitionRecords& run : batch->runs) {
    Job& job = *job_of(run.partition);
    attempt(job, [&] { apply(job, run, now); });
  }
  return batch->lost.empty();
}

void Restorer::apply(Job& job, const PartitionRecords& run, client::Time now) {
  Changelog& changelog = job.changelogs.at(run.partition);
  // Ahead of a refill, the changelog is only searched.
  const bool is_search = changelog.found.needs_refill;
  if (is_search) {
    note_strays(run.records, changelog.found);
  } else {
    changelog.store->restore(run.records, run.next_offset).value();
  }
  job.patience.note_progress();
  // While it catches up, a store is saved less often, and so writes each key fewer times.
  if (run.next_offset >= changelog.progress->end_offset) changelog.store->limit_replay();
  loader_.advance(run, is_search ? 0 : std::ssize(run.records));
  if (job.role == TaskRole::active) restores_have_priority_until_ = now + longest_priority_without_progress;
  if (changelog.is_catching_up && changelog.is_loaded()) changelog.progress = nullptr;
}

// The next lookup decides what becomes of the store.
void Restorer::note_doubt(const ChangelogLoader::LostPlace& lost) {
  Changelog& changelog = job_of(lost.partition)->changelogs.at(lost.partition);
  changelog.progress = nullptr;
  if (lost.may_miss_deletes) {
    doubts_[lost.partition].missed_deletes = lost.cause.cause();
  } else {
    log_.warn("store {} has lost its place in its changelog: {}", changelog.store->name(), lost.cause.message());
    doubts_[lost.partition].has_diverged = true;
  }
}

void Restorer::handle(const Error& error, client::Time now) {
  log_.warn("cannot restore: {}", error.message());
  const Job* concerned = job_of({error.topic().value_or(""), error.partition().value_or(-1)});
  for (Job& job : jobs_) {
    if (concerned == nullptr || concerned == &job) tolerate(job, error, now);
  }
}

void Restorer::end_finished_jobs() {
  const auto is_restored = [](const auto& entry) { return entry.second.is_loaded(); };
  for (auto job = jobs_.begin(); job != jobs_.end();) {
    const bool restored = job->role == TaskRole::active && std::ranges::all_of(job->changelogs, is_restored);
    if (!restored && !job->error && !job->handle->cancelled) {
      ++job;
      continue;
    }
    const auto restoration = job->handle;
    restoration->error = job->error;
    std::int64_t records = 0;
    for (auto& [partition, changelog] : job->changelogs) {
      if (restored) records += changelog.progress->records;
      if (restored && changelog.found.needs_refill) restoration->awaits_refill = true;
      restoration->changelogs[partition] = std::move(changelog.found);
      loader_.end(partition);
    }
    if (restored && !job->error) log_.info("task {} restored {} records", to_string(job->task), records);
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
