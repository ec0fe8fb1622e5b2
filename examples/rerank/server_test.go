package main

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/internal/atomicfile"
	"github.com/hinge/hinge/internal/modeltest"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/metric"
)

// fixture is a server on a loopback port of its own, with its files.
type fixture struct {
	server
	tb         testing.TB
	rows       kernels.Matrix
	url        string
	client     *http.Client
	reloads    chan os.Signal
	stopServer func()
}

func newFixture(tb testing.TB, rows, cols, dim int, timeout time.Duration) *fixture {
	f := &fixture{tb: tb, rows: kernels.NewMatrix(rows, cols), reloads: make(chan os.Signal)}
	directory, rng := tb.TempDir(), rand.New(rand.NewPCG(1, 2))
	f.modelPath, f.galleryPath = filepath.Join(directory, "model.hinge"), filepath.Join(directory, "gallery.npy")
	f.timeout, f.maxBody = timeout, 1<<16
	for i := range f.rows.Data {
		f.rows.Data[i] = float32(rng.NormFloat64())
	}
	f.writeModelAndGallery(1, dim)
	f.startServer()
	tb.Cleanup(func() { f.stopServer() })
	return f
}

func (f *fixture) startServer() {
	f.requireNoError(f.reloadRanker())
	listener := modeltest.Must[net.Listener](f.tb)(net.Listen("tcp", "127.0.0.1:0"))
	f.url, f.client = fmt.Sprintf("http://%s", listener.Addr()), &http.Client{Transport: &http.Transport{MaxConnsPerHost: 2}}
	ctx, stop := context.WithCancel(context.Background())
	serveErrors := make(chan error)
	go func() { serveErrors <- f.serveUntilDone(ctx, listener, f.reloads) }()
	f.stopServer = sync.OnceFunc(func() {
		f.client.CloseIdleConnections()
		stop()
		f.requireNoError(<-serveErrors)
	})
}

func (f *fixture) requireNoError(err error) {
	f.tb.Helper()
	if err != nil {
		f.tb.Fatal(err)
	}
}

// writeModelAndGallery writes a distinct model for each version, and a gallery without the first version − 1 rows.
func (f *fixture) writeModelAndGallery(version, dim int) {
	model, _, err := metric.Train(context.Background(), f.rows.Slice(0, 4), []int{0, 0, 1, 1}, metric.Options{Dim: dim, Epochs: 1, Seed: uint64(version)})
	f.requireNoError(err)
	f.requireNoError(model.File().Save(f.modelPath))
	f.requireNoError(atomicfile.Write(f.galleryPath, func(w io.Writer) error { return format.WriteNPY(w, f.rows.Slice(version-1, f.rows.Rows)) }))
}

// formatQuery returns a request for one of the rows, with additional JSON fields.
func (f *fixture) formatQuery(row int, fields string) string {
	values, _ := json.Marshal(f.rows.Row(row))
	return fmt.Sprintf(`{"query": %s%s}`, values, fields)
}

// postRerank returns status 0 if there is no response.
func (f *fixture) postRerank(body string) (status int, text []byte) {
	return f.sendRequest(http.MethodPost, "/rerank", body)
}

func (f *fixture) sendRequest(method, path, body string) (status int, text []byte) {
	req, _ := http.NewRequestWithContext(context.Background(), method, f.url+path, strings.NewReader(body))
	reply, err := f.client.Do(req)
	if err == nil {
		defer reply.Body.Close()
		text, err = io.ReadAll(reply.Body)
	}
	if err != nil {
		return 0, []byte(err.Error())
	}
	return reply.StatusCode, text
}

func (f *fixture) requestRanking(body string) (answer response) {
	if status, text := f.postRerank(body); status != http.StatusOK || json.Unmarshal(text, &answer) != nil {
		f.tb.Errorf("status %d: %s", status, text)
	}
	return answer
}

func TestRankingAndProbabilities(t *testing.T) {
	f := newFixture(t, 50, 6, 4, time.Minute)
	results := f.requestRanking(f.formatQuery(7, `, "temperature": 0.5`)).Results
	if len(results) != 10 || results[0].Row != 7 || results[0].Distance != 0 {
		t.Fatalf("got %v", results)
	}
	var sum float64
	for _, r := range results {
		sum += math.Exp(-2 * float64(r.Distance))
	}
	for _, r := range results {
		if expected := math.Exp(-2*float64(r.Distance)) / sum; !(math.Abs(float64(r.Probability)-expected) <= 1e-5) {
			t.Errorf("%v: expected probability %g", r, expected)
		}
	}
	subset := f.requestRanking(f.formatQuery(7, fmt.Sprintf(`, "candidates": [%d, %d]`, results[5].Row, results[2].Row))).Results
	if len(subset) != 2 || subset[0].Row != results[2].Row || subset[1].Row != results[5].Row {
		t.Errorf("got %v of %v", subset, results)
	}
	if none := f.requestRanking(f.formatQuery(7, `, "candidates": []`)).Results; len(none) != 0 {
		t.Errorf("no candidates gave %v", none)
	}
}

func TestInvalidRequestsAreRejected(t *testing.T) {
	f := newFixture(t, 50, 6, 4, time.Minute)
	for _, c := range []struct {
		body, message string
		status        int
	}{
		{`{"query": [1, 2]}`, "2 values, expected 6", 400},
		{`{"query": [1, 2`, "EOF", 400},
		{`{"query": [1e39, 1, 1, 1, 1, 1]}`, "out of range", 400},
		{f.formatQuery(0, `, "k": 0`), "k must", 400},
		{f.formatQuery(0, `, "temperature": 0`), "temperature", 400},
		{f.formatQuery(0, `, "candidates": [50]`), "50", 400},
		{f.formatQuery(0, strings.Repeat(" ", 1<<16)), "too large", 413},
	} {
		if status, text := f.postRerank(c.body); status != c.status || !bytes.Contains(text, []byte(c.message)) {
			t.Errorf("%.60s: status %d: %s", c.body, status, text)
		}
	}
	expired := newFixture(t, 50, 6, 4, 0)
	if status, text := expired.postRerank(expired.formatQuery(0, "")); status != http.StatusGatewayTimeout {
		t.Errorf("past the deadline: status %d: %s", status, text)
	}
}

// A normalised embedding depends only on the query's direction, however large its norm.
func TestHugeQueryKeepsItsDirection(t *testing.T) {
	f := newFixture(t, 50, 6, 4, time.Minute)
	rankConstantQuery := func(value string) []result {
		return f.requestRanking(`{"query": [` + strings.Repeat(value+",", 5) + value + `]}`).Results
	}
	actual, expected := rankConstantQuery("3.4e38"), rankConstantQuery("1e9")
	isClose := func(a, b result) bool { return a.Row == b.Row && math.Abs(float64(a.Distance-b.Distance)) < 1e-5 }
	if len(actual) != 10 || !slices.EqualFunc(actual, expected, isClose) {
		t.Errorf("got %v, expected %v", actual, expected)
	}
}

func TestSwapUnderLoad(t *testing.T) {
	const versions, row = 4, 20
	f := newFixture(t, 50, 6, 4, time.Minute)
	var clients sync.WaitGroup
	var done atomic.Bool
	var newest atomic.Int64
	defer clients.Wait()
	defer done.Store(true)
	for range 4 {
		clients.Go(func() {
			for !done.Load() && !t.Failed() {
				// Only a matching model and gallery give the row at distance 0 and with the expected id.
				a := f.requestRanking(f.formatQuery(row, `, "k": 1`))
				if !slices.Equal(a.Results, []result{{row - (a.Version - 1), 0, 1}}) {
					t.Errorf("got %+v", a)
				}
				newest.Store(int64(a.Version))
			}
		})
	}
	for version := 2; version <= versions; version++ {
		f.writeModelAndGallery(version, 4)
		f.reloads <- syscall.SIGHUP
		for newest.Load() != int64(version) && !t.Failed() {
			runtime.Gosched()
		}
	}
}

func TestFailedReloadKeepsTheGallery(t *testing.T) {
	f := newFixture(t, 50, 6, 4, time.Minute)
	f.rows.Row(30)[1] = float32(math.NaN())
	f.writeModelAndGallery(2, 4)
	if err := f.reloadRanker(); err == nil || !strings.Contains(err.Error(), "row 29") {
		t.Errorf("got error %v", err)
	}
	if a := f.requestRanking(f.formatQuery(3, "")); a.Version != 1 || a.Results[0].Row != 3 {
		t.Errorf("got %+v", a)
	}
}

func TestChangesSurviveARestart(t *testing.T) {
	f := newFixture(t, 50, 6, 4, time.Minute)
	f.stopServer()
	f.indexPath = filepath.Join(t.TempDir(), "rows.index")
	f.startServer()
	values, _ := json.Marshal(f.rows.Row(7))
	for _, c := range []struct {
		method, path, body string
		status             int
	}{
		{"PUT", "/rows/4711", fmt.Sprintf(`{"values": %s}`, values), 204},
		{"DELETE", "/rows/7", "", 204},
		{"DELETE", "/rows/7", "", 404},
		{"PUT", "/rows/x", fmt.Sprintf(`{"values": %s}`, values), 400},
		{"PUT", "/rows/8", `{"values": [1]}`, 400},
	} {
		if status, text := f.sendRequest(c.method, c.path, c.body); status != c.status {
			t.Errorf("%s %s: status %d: %s", c.method, c.path, status, text)
		}
	}
	before := f.requestRanking(f.formatQuery(7, "")).Results
	f.stopServer()
	f.requireNoError(os.Remove(f.galleryPath))
	f.startServer()
	if after := f.requestRanking(f.formatQuery(7, "")).Results; !slices.Equal(after, before) || after[0].Row != 4711 || after[1].Distance == 0 {
		t.Errorf("got %v, and before the restart %v", after, before)
	}
	f.writeModelAndGallery(2, 4)
	if err := f.reloadRanker(); err == nil || !strings.Contains(err.Error(), "another model") {
		t.Errorf("with a new model: %v", err)
	}
}

// BenchmarkLoopback times whole requests from one client, which shares the process: queries of 128 values
// against 100,000 rows projected to 64.
func BenchmarkLoopback(b *testing.B) {
	f := newFixture(b, 100_000, 128, 64, time.Minute)
	candidates, _ := json.Marshal(rand.New(rand.NewPCG(3, 4)).Perm(f.rows.Rows)[:200])
	for _, c := range []struct{ name, fields string }{{"gallery", ""}, {"candidates", `, "candidates": ` + string(candidates)}} {
		b.Run(c.name, func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				body := f.formatQuery(len(times)%f.rows.Rows, c.fields)
				started := time.Now()
				if status, text := f.postRerank(body); status != http.StatusOK {
					b.Fatalf("status %d: %s", status, text)
				}
				times = append(times, time.Since(started))
			}
			slices.Sort(times)
			b.ReportMetric(float64(times[len(times)/2].Microseconds()), "p50-µs")
			b.ReportMetric(float64(times[len(times)*99/100].Microseconds()), "p99-µs")
		})
	}
}
