package main

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
)

// pythonServer is a running peers/serve.py process.
type pythonServer struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
}

type peerArguments map[string]any

func startPython(cmd *exec.Cmd) *pythonServer {
	cmd.Stderr = os.Stderr
	p := &pythonServer{cmd, mustGet(cmd.StdinPipe()), json.NewDecoder(mustGet(cmd.StdoutPipe()))}
	checkError(cmd.Start())
	return p
}

func (p *pythonServer) stopProcess() error {
	_ = p.requests.Close()
	return p.cmd.Wait()
}

// callPython calls a Server method of peers/serve.py in the process for env.workerCount threads, started on first use.
func callPython[T any](env *environment, method string, args peerArguments) T {
	if env.pythonServers[env.workerCount] == nil {
		env.pythonServers[env.workerCount] = startPython(env.newPythonCommand("serve.py"))
	}
	p := env.pythonServers[env.workerCount]
	args["method"] = method
	var reply struct {
		Value T
		Error string
	}
	err := json.NewEncoder(p.requests).Encode(args)
	if err == nil {
		err = p.replies.Decode(&reply)
	}
	if err != nil {
		err = cmp.Or(p.stopProcess(), err)
		delete(env.pythonServers, env.workerCount)
		checkError(fmt.Errorf("peers/serve.py: %w", err))
	}
	if reply.Error != "" {
		checkError(fmt.Errorf("peers/serve.py: %s", reply.Error))
	}
	return reply.Value
}

// preparePythonPeers sets up a comparison of the given kind, a key of KINDS in peers/serve.py, and returns its peers.
// Until the next call, evaluateOutput uses that comparison's reference for the Go implementations too.
func (env *environment) preparePythonPeers(kind string, args peerArguments) (peers []implementation) {
	for _, name := range callPython[[]string](env, "prepare_comparison", peerArguments{"kind": kind, "args": args}) {
		peers = append(peers, implementation{
			name: name,
			measureSeconds: func() float64 {
				return callPython[float64](env, "time_peer", peerArguments{"peer": name, "budget": env.Budget.Seconds()})
			},
			evaluateOutput: func() qualityMetrics {
				return callPython[qualityMetrics](env, "evaluate_peer", peerArguments{"peer": name})
			},
		})
	}
	return peers
}

// newGoImplementation returns an implementation that times call in this process. If getOutput is not nil, the Python
// server evaluates what it returns.
func (env *environment) newGoImplementation(name string, call func(), getOutput func() []float64) implementation {
	impl := implementation{name: name, measureSeconds: func() float64 { return measureMinSeconds(env.Budget, call) }}
	if getOutput != nil {
		impl.evaluateOutput = func() qualityMetrics {
			call() // another implementation may have overwritten the output buffer
			return env.evaluateOutput(getOutput())
		}
	}
	return impl
}

// evaluateOutput returns the quality metrics of output, as computed by the Python server's current comparison.
func (env *environment) evaluateOutput(output []float64) qualityMetrics {
	path := env.getTempPath("result")
	checkError(os.WriteFile(path, mustGet(binary.Append(nil, binary.LittleEndian, output)), 0o644))
	return callPython[qualityMetrics](env, "evaluate_file", peerArguments{"path": path})
}
