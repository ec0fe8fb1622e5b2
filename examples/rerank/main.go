// Command rerank serves the rows of a gallery that are nearest to a query under a trained projection.
//
//	hinge train embed items.npy labels.npy -o model.hinge
//	go run ./examples/rerank -model model.hinge -gallery items.npy
//	curl -d '{"query": [0.1, 0.7, 0.2], "k": 5}' http://127.0.0.1:8080/rerank
//
// A request may list "candidates", the only rows to rank, and set the "temperature" of the softmax.
// Rows can be added, replaced and deleted under any id, while requests are served:
//
//	curl -X PUT -d '{"values": [0.3, 0.1, 0.9]}' http://127.0.0.1:8080/rows/4711
//	curl -X DELETE http://127.0.0.1:8080/rows/12
//
// With -index FILE the server saves its rows there: every -save-every if they have changed, on SIGHUP, and when it stops.
// It starts from that file if it exists, and then needs no -gallery. A crash loses the changes since the last save.
// Without -index changes are not kept, and SIGHUP reads the model and the gallery again and swaps them in.
//
// Searches have a timeout, and request bodies a size limit. There is no authentication, so the server listens on loopback by default.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	s := &server{}
	flag.StringVar(&s.modelPath, "model", "", "a model from hinge train embed")
	flag.StringVar(&s.galleryPath, "gallery", "", "the rows to search, before projection")
	flag.StringVar(&s.indexPath, "index", "", "the index file that persists the rows across restarts")
	flag.DurationVar(&s.saveEvery, "save-every", time.Minute, "the interval between saves of -index")
	flag.DurationVar(&s.timeout, "timeout", 100*time.Millisecond, "the timeout of a search")
	flag.Int64Var(&s.maxBody, "max-body", 1<<20, "the maximum size of a request body, in bytes")
	address := flag.String("addr", "127.0.0.1:8080", "the listen address; there is no authentication")
	flag.Parse()
	if err := runServer(s, *address); err != nil {
		log.Fatal(err)
	}
}

func runServer(s *server, address string) error {
	if s.modelPath == "" || s.galleryPath == "" && s.indexPath == "" {
		return errors.New("-model is required, and so is -gallery or -index")
	}
	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	if err := s.reloadRanker(); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	log.Printf("listening on http://%s", listener.Addr())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return s.serveUntilDone(ctx, listener, reloads)
}

// serveUntilDone handles requests until ctx is done, and then shuts down gracefully and saves the index.
func (s *server) serveUntilDone(ctx context.Context, listener net.Listener, reloads <-chan os.Signal) error {
	const clientTimeout = 5 * time.Second
	httpServer := &http.Server{Handler: s.newHandler(), ReadTimeout: clientTimeout, WriteTimeout: 2*clientTimeout + s.timeout, IdleTimeout: time.Minute}
	serveErrors := make(chan error, 1)
	go func() { serveErrors <- httpServer.Serve(listener) }()
	saveTicks := time.Tick(s.saveEvery)
	for {
		select {
		case <-saveTicks:
			s.saveOrLogError()
		case <-reloads:
			if s.indexPath != "" {
				s.saveOrLogError()
			} else if err := s.reloadRanker(); err != nil {
				log.Printf("keeping the old gallery: %v", err)
			} else {
				log.Printf("serving version %d", s.current.Load().version)
			}
		case err := <-serveErrors:
			return errors.Join(err, s.saveIndex())
		case <-ctx.Done():
			shutdownCtx, cancel := context.WithTimeout(context.Background(), 2*clientTimeout)
			defer cancel()
			return errors.Join(httpServer.Shutdown(shutdownCtx), s.saveIndex())
		}
	}
}

func (s *server) saveOrLogError() {
	if err := s.saveIndex(); err != nil {
		log.Printf("cannot save the index, will retry: %v", err)
	}
}
