//===- Mailboxes.cpp - How the blocks of a simulated cluster talk ---------===//

#include "host/Simulator.h"

#include <cstring>

using namespace mlir::fuse::runtime;
using std::to_string;

/// A mailbox's count in a clock that has seen it complete `rounds` rounds.
static uint32_t getCountAfter(uint32_t rounds) { return rounds + 1; }

//===----------------------------------------------------------------------===//
// Setting up
//===----------------------------------------------------------------------===//

void Simulator::createMailbox(uint64_t address) {
  Block &block = *current->block;
  if (!block.shared.locate(address, sizeof(uint64_t), fault))
    stopBecause([&] { return "initializes a mailbox at " + fault; });
  for (const Mailbox &other : block.mailboxes)
    if (other.address == address)
      stopBecause([&] {
        return "initializes the mailbox at " + block.shared.describe(address) +
               " again";
      });
  Mailbox &mailbox = block.mailboxes.emplace_back();
  mailbox.address = address;
  mailbox.component = subgroups.size() + numMailboxes++;
  current->known.advance(mailbox.component, getCountAfter(0));
}

void Simulator::arriveInCluster() {
  if (current->clusterArrivals++ != clusterBarrier.completions)
    stopBecause([] { return "arrives twice at one cluster barrier"; });
  // This barrier is relaxed: it tells of mailboxes, and not of accesses.
  clusterBarrier.arrived.add(current->known, /*first=*/subgroups.size());
  if (++clusterBarrier.arrivals < threads.size())
    return;
  clusterBarrier.arrivals = 0;
  ++clusterBarrier.completions;
  clusterBarrier.completed = ClockBroadcast(clusterBarrier.arrived.all);
  wake(clusterBarrier.waiters);
}

void Simulator::waitForCluster() {
  if (current->clusterArrivals == 0 ||
      current->clusterArrivals > clusterBarrier.completions)
    wait(clusterBarrier.waiters, "at the cluster barrier");
  clusterBarrier.completed.tell(current->known);
}

//===----------------------------------------------------------------------===//
// Rounds
//===----------------------------------------------------------------------===//

/// A thread that `joinsRound` must know that the previous round is over, or in
/// another order of the threads it would be counted in that one.
Simulator::Mailbox &Simulator::getMailbox(Block &block, uint64_t address,
                                          const char *action, bool joinsRound) {
  auto refuse = [&](const char *reason) {
    stopBecause([&] {
      return std::string(action) + " the mailbox at " +
             block.shared.describe(address) + " of block " +
             to_string(block.id) + ", " + reason;
    });
  };
  auto mailbox =
      std::find_if(block.mailboxes.begin(), block.mailboxes.end(),
                   [&](const Mailbox &box) { return box.address == address; });
  if (mailbox == block.mailboxes.end() ||
      current->known.get(mailbox->component) < getCountAfter(0))
    refuse("which may not be initialized");
  if (joinsRound && current->known.get(mailbox->component) <
                        getCountAfter(mailbox->completeRounds))
    refuse("whose previous round may not be complete");
  return *mailbox;
}

void Simulator::expect(uint64_t address, int64_t bytes) {
  Mailbox &mailbox = getMailbox(*current->block, address, "expects mail in",
                                /*joinsRound=*/true);
  if (mailbox.isExpecting)
    stopBecause([] { return "expects mail twice in one round"; });
  mailbox.isExpecting = true;
  mailbox.expectedBytes = bytes;
  contribute(mailbox);
}

void Simulator::send(int64_t value, int64_t bytes, int64_t rank, uint64_t slot,
                     uint64_t address) {
  if (rank < 0 || rank >= info.clusterSize)
    stopBecause([&] {
      return "sends mail to rank " + to_string(rank) + " of a cluster of " +
             to_string(info.clusterSize);
    });
  Block &block = blocks[rank];
  Mailbox &mailbox =
      getMailbox(block, address, "sends to", /*joinsRound=*/true);
  Round round{mailbox.component, getCountAfter(mailbox.completeRounds + 1)};
  void *data = block.shared.deliver(slot, bytes, getAccessor(), round, fault);
  if (!data)
    stopBecause([&] {
      return "sends mail to block " + to_string(block.id) + " at " + fault;
    });
  auto word = static_cast<uint32_t>(value);
  std::memcpy(data, bytes == sizeof(word) ? static_cast<void *>(&word) : &value,
              bytes);
  mailbox.arrivedBytes += bytes;
  contribute(mailbox);
}

/// Passes on what the thread knows, and completes the round if it is due.
void Simulator::contribute(Mailbox &mailbox) {
  if (mailbox.isExpecting && mailbox.arrivedBytes > mailbox.expectedBytes)
    stopBecause([&] {
      return "finds " + to_string(mailbox.arrivedBytes) +
             " bytes in a mailbox that expects " +
             to_string(mailbox.expectedBytes);
    });
  mailbox.senders.add(current->known);
  Clock &known = mailbox.senders.all;
  known.advance(current->subgroup->component, current->subgroup->time);
  if (!mailbox.isExpecting || mailbox.arrivedBytes < mailbox.expectedBytes)
    return;

  known.advance(mailbox.component, getCountAfter(++mailbox.completeRounds));
  mailbox.lastRound = ClockBroadcast(known);
  mailbox.isExpecting = false;
  mailbox.arrivedBytes = 0;
  wake(mailbox.waiters);
}

void Simulator::await(uint64_t address, int64_t parity) {
  Mailbox &mailbox = getMailbox(*current->block, address, "waits for",
                                /*joinsRound=*/false);
  while ((mailbox.completeRounds & 1) == (parity & 1))
    wait(mailbox.waiters, "for mail");
  mailbox.awaitedRounds = mailbox.completeRounds;
  mailbox.lastRound.tell(current->known);
}

/// A block's shared memory goes when it returns, so mail may not be under way.
void Simulator::checkMailWasAwaited() {
  for (const Block &block : blocks)
    for (const Mailbox &mailbox : block.mailboxes)
      if (mailbox.arrivedBytes != 0 ||
          mailbox.awaitedRounds != mailbox.completeRounds) {
        fault = "block " + to_string(block.id) +
                " returns without waiting for the mail to " +
                block.shared.describe(mailbox.address);
        return;
      }
}
