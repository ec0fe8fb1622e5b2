package main

import (
	"context"
	"encoding/json/v2"
	"errors"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"
)

type server struct {
	modelPath, galleryPath, indexPath string
	timeout, saveEvery                time.Duration
	maxBody                           int64

	current atomic.Pointer[ranker]
}

// reloadRanker swaps in a new ranker, or on error keeps the old one. In-flight requests finish on the one that they began with.
// Calls must not overlap.
func (s *server) reloadRanker() error {
	newRanker, err := loadRanker(s.modelPath, s.galleryPath, s.indexPath)
	if err != nil {
		return err
	}
	newRanker.version = 1
	if old := s.current.Load(); old != nil {
		newRanker.version += old.version
	}
	s.current.Store(newRanker)
	return nil
}

// saveIndex writes the index if indexPath is set and there are unsaved changes. It does not block requests.
func (s *server) saveIndex() error {
	r := s.current.Load()
	if s.indexPath == "" || !r.changed.Swap(false) {
		return nil
	}
	err := r.index.Save(s.indexPath)
	if err != nil {
		r.changed.Store(true)
	}
	return err
}

type response struct {
	// Version identifies the gallery that the rows belong to. Each reload increments it.
	Version int      `json:"version"`
	Results []result `json:"results"`
}

func (s *server) newHandler() http.Handler {
	mux := http.NewServeMux()
	registerRoute := func(pattern string, handleRequest func(http.ResponseWriter, *http.Request) error) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			r.Body = http.MaxBytesReader(w, r.Body, s.maxBody)
			if err := handleRequest(w, r); err != nil {
				http.Error(w, err.Error(), getHTTPStatus(err))
			}
		})
	}
	registerRoute("POST /rerank", s.handleRerank)
	registerRoute("PUT /rows/{id}", s.handlePutRow)
	registerRoute("DELETE /rows/{id}", s.handleDeleteRow)
	return mux
}

func (s *server) handleRerank(w http.ResponseWriter, r *http.Request) error {
	req := request{K: 10, Temperature: 1}
	if err := json.UnmarshalRead(r.Body, &req, json.MatchCaseInsensitiveNames(true)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), s.timeout)
	defer cancel()
	current := s.current.Load()
	results, err := current.rankRows(ctx, req)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.MarshalWrite(w, response{current.version, results}) // fails only if the client has disconnected
	return nil
}

func (s *server) handlePutRow(w http.ResponseWriter, r *http.Request) error {
	var row struct {
		Values []float32 `json:"values"`
	}
	id, err := strconv.Atoi(r.PathValue("id"))
	if err != nil {
		return err
	}
	if err := json.UnmarshalRead(r.Body, &row); err != nil {
		return err
	}
	if err := s.current.Load().putRow(id, row.Values); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

var errNoRow = errors.New("no row has that id")

func (s *server) handleDeleteRow(w http.ResponseWriter, r *http.Request) error {
	id, err := strconv.Atoi(r.PathValue("id"))
	if err != nil {
		return err
	}
	if !s.current.Load().deleteRow(id) {
		return errNoRow
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func getHTTPStatus(err error) int {
	var tooLarge *http.MaxBytesError
	switch {
	case errors.As(err, &tooLarge):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, errNoRow):
		return http.StatusNotFound
	case errors.Is(err, context.DeadlineExceeded):
		return http.StatusGatewayTimeout
	}
	return http.StatusBadRequest
}
