// franz-go, tuned as its experts would, with the command line and output of measurement.hpp.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const keySize = 16

type job map[string]string

func (j job) number(name string) int { return must(strconv.Atoi(j[name])) }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

type tally struct {
	records  int
	checksum uint64
}

func (t *tally) add(key, value []byte) {
	word := binary.LittleEndian.Uint64
	ofKey := word(key) + 3*word(key[8:])
	ofValue := word(value) + 5*word(value[len(value)-8:]) + uint64(len(value))
	t.checksum += (ofKey|1)*ofValue + ofKey
	t.records++
}

func cpuTime() int64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Utime.Nano() + usage.Stime.Nano()
}

// startStopwatch returns the function that prints the result, with further fields of JSON.
func startStopwatch() func(tally, string) {
	cpu, wall := cpuTime(), time.Now()
	return func(t tally, moreFields string) {
		cpu, wall := cpuTime()-cpu, time.Since(wall).Nanoseconds()
		peak := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(must(os.ReadFile("/proc/self/status")))[1]
		fmt.Printf(`{"records": %d, "checksum": %d, "cpu_ns": %d, "wall_ns": %d, "peak_rss_kib": %s%s}`+"\n",
			t.records, t.checksum, cpu, wall, peak, moreFields)
	}
}

// slices hands out used slices again.
type slices[T any] struct{ pool sync.Pool }

func (s *slices[T]) get(capacity int) []T {
	if used, ok := s.pool.Get().(*[]T); ok && cap(*used) >= capacity {
		return (*used)[:0]
	}
	return make([]T, 0, capacity+capacity/4)
}

func (s *slices[T]) put(used []T) { s.pool.Put(&used) }

type pools struct {
	bytes   slices[byte]
	records slices[kgo.Record]
}

func (p *pools) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte {
	return p.bytes.get(80 << 10)
}
func (p *pools) PutDecompressBytes(used []byte)    { p.bytes.put(used) }
func (p *pools) GetRecords(count int) []kgo.Record { return p.records.get(count) }
func (p *pools) PutRecords(used []kgo.Record)      { p.records.put(used) }

func open(j job, options ...kgo.Opt) *kgo.Client {
	options = append(options, kgo.SeedBrokers(j["bootstrap"]))
	if j["ca"] != "" {
		authorities := x509.NewCertPool()
		authorities.AppendCertsFromPEM(must(os.ReadFile(j["ca"])))
		options = append(options, kgo.DialTLSConfig(&tls.Config{RootCAs: authorities}))
	}
	return must(kgo.NewClient(options...))
}

func openConsumer(j job, topic string) *kgo.Client {
	offsets := map[int32]kgo.Offset{}
	for partition := range j.number("partitions") {
		offsets[int32(partition)] = kgo.NewOffset().At(0)
	}
	return open(j, kgo.WithPools(&pools{}), kgo.FetchMaxPartitionBytes(256<<10),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: offsets}))
}

func openProducer(j job, linger time.Duration) *kgo.Client {
	codecs := map[string]kgo.CompressionCodec{"none": kgo.NoCompression(), "lz4": kgo.Lz4Compression()}
	return open(j, kgo.DefaultProduceTopic(j["run"]+"-out"), kgo.ProducerBatchCompression(codecs[j["codec"]]),
		kgo.ProducerLinger(linger), kgo.MaxBufferedRecords(20000))
}

func consume(j job) {
	stop := startStopwatch()
	client := openConsumer(j, j["topic"])
	defer client.Close()
	var t tally
	for wanted := j.number("records"); t.records < wanted; {
		fetches := client.PollFetches(context.Background())
		check(fetches.Err())
		fetches.EachRecord(func(record *kgo.Record) {
			t.add(record.Key, record.Value)
			record.Recycle()
		})
	}
	stop(t, "")
}

func produce(j job) {
	payloads := must(os.ReadFile(j["payloads"]))
	size := keySize + j.number("value_size")
	stop := startStopwatch()
	client := openProducer(j, 5*time.Millisecond)
	defer client.Close()
	records := sync.Pool{New: func() any { return new(kgo.Record) }}
	delivered := func(record *kgo.Record, err error) {
		check(err)
		records.Put(record)
	}
	var t tally
	for wanted, at := j.number("records"), 0; t.records < wanted; at = (at + size) % len(payloads) {
		record := records.Get().(*kgo.Record)
		*record = kgo.Record{Key: payloads[at : at+keySize], Value: payloads[at+keySize : at+size]}
		t.add(record.Key, record.Value)
		client.Produce(context.Background(), record, delivered)
	}
	check(client.Flush(context.Background()))
	stop(t, "")
}

func version(job) {
	info, _ := debug.ReadBuildInfo()
	for _, module := range info.Deps {
		if strings.HasSuffix(module.Path, "/franz-go") {
			fmt.Println(module.Version)
		}
	}
}

func main() {
	// As GOGC=400 would.
	debug.SetGCPercent(400)
	actions := map[string]func(job){"consume": consume, "produce": produce, "latency": latency, "version": version}
	if len(os.Args) < 2 || actions[os.Args[1]] == nil {
		log.Fatal("expected ACTION NAME=VALUE...")
	}
	j := job{}
	for _, word := range os.Args[2:] {
		name, value, _ := strings.Cut(word, "=")
		j[name] = value
	}
	actions[os.Args[1]](j)
}
