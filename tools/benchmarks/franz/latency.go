package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"log"
	"os"
	"sort"
	"syscall"
	"time"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Where a value carries its time: the checksum leaves out the middle.
const timeOffset = 8

// newTicker returns a file that is readable after each period. Go's own timers wake up to a millisecond late.
func newTicker(period time.Duration) *os.File {
	const monotonic = 1
	descriptor, _, failure := syscall.RawSyscall(syscall.SYS_TIMERFD_CREATE, monotonic, syscall.O_NONBLOCK, 0)
	if failure == 0 {
		each := syscall.NsecToTimespec(period.Nanoseconds())
		times := [2]syscall.Timespec{each, each}
		_, _, failure = syscall.RawSyscall6(syscall.SYS_TIMERFD_SETTIME, descriptor, 0,
			uintptr(unsafe.Pointer(&times)), 0, 0, 0)
	}
	if failure != 0 {
		log.Fatal(failure)
	}
	return os.NewFile(descriptor, "ticker")
}

func sendAll(j job, producer *kgo.Client, payloads []byte, origin time.Time) tally {
	size := keySize + j.number("value_size")
	period := time.Second / time.Duration(j.number("rate"))
	due := time.Since(origin)
	ticker := newTicker(period)
	defer ticker.Close()
	delivered := func(_ *kgo.Record, err error) { check(err) }
	var ticks [8]byte
	var t tally
	for wanted, at := j.number("records"), 0; t.records < wanted; at = (at + size) % len(payloads) {
		for due += period; time.Since(origin) < due; {
			must(ticker.Read(ticks[:]))
		}
		record := &kgo.Record{Key: payloads[at : at+keySize], Value: bytes.Clone(payloads[at+keySize : at+size])}
		binary.LittleEndian.PutUint64(record.Value[timeOffset:], uint64(due))
		t.add(record.Key, record.Value)
		producer.Produce(context.Background(), record, delivered)
	}
	return t
}

// latency does what latency.cpp does.
func latency(j job) {
	payloads := must(os.ReadFile(j["payloads"]))
	producer, consumer := openProducer(j, 0), openConsumer(j, j["run"]+"-out")
	defer producer.Close()
	defer consumer.Close()
	check(producer.ProduceSync(context.Background(), kgo.KeyStringRecord("first", "first")).FirstErr())
	check(consumer.PollFetches(context.Background()).Err())

	stop := startStopwatch()
	origin := time.Now()
	sent := make(chan tally)
	go func() { sent <- sendAll(j, producer, payloads, origin) }()
	wanted := j.number("records")
	delays := make([]int, 0, wanted)
	var t tally
	for t.records < wanted {
		fetches := consumer.PollFetches(context.Background())
		check(fetches.Err())
		fetches.EachRecord(func(record *kgo.Record) {
			due := time.Duration(binary.LittleEndian.Uint64(record.Value[timeOffset:]))
			delays = append(delays, int((time.Since(origin) - due).Microseconds()))
			t.add(record.Key, record.Value)
			record.Recycle()
		})
	}
	if t != <-sent {
		log.Fatal("the records that arrived are not those that were sent")
	}
	delays = delays[wanted/5:]
	sort.Ints(delays)
	stop(t, fmt.Sprintf(`, "p50_us": %d, "p99_us": %d`, delays[len(delays)/2], delays[len(delays)*99/100]))
}
