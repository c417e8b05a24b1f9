package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"labagent/internal/agent"
	"labagent/internal/alert"
	"labagent/internal/api"
	"labagent/journal"
)

// session is an agent with all that surrounds it while it runs.
type session struct {
	*program
	rig     *rig
	agent   *agent.Agent
	journal *journal.Reader
	console *console
	log     *slog.Logger
	url     string
	// lastLoop is when the control loop last went round, in nanoseconds since epoch.
	lastLoop   atomic.Int64
	epoch      time.Time
	background sync.WaitGroup
	watchdog   time.Time // when systemd was last told that the loop runs
}

// sessionOn is session for a file on disk. If the agent cannot start, for
// whatever cause, the devices are still made safe: the one before may have died
// with a heater on.
func (p *program) sessionOn(ctx context.Context, path string, serve bool, after func(*session) error) error {
	err := p.repeated
	if err == nil {
		err = p.session(ctx, fromFile(path), serve, after)
	}
	if p.began || p.sim {
		return err
	}
	s := p.makeSafe(path)
	if len(s.devices) > 0 && s.unconfirmed == nil {
		err = fmt.Errorf("%w\nNothing was run. These devices confirmed their safe state: %s", err, s.names())
	}
	if _, missing := os.Stat(path); s.unreadable != nil && missing == nil {
		err = fmt.Errorf("%w\nNothing was sent to devices whose own entries are at fault: make them safe by hand", err)
	}
	return errors.Join(err, s.unconfirmed)
}

// session runs an agent on a bench file, and then calls after, if it came to a good end or to a wait.
func (p *program) session(ctx context.Context, load loader, serve bool, after func(*session) error) error {
	if p.speed < 0 || p.speed > 0 && !p.sim {
		return usage("--speed takes a number above 0, and goes with --sim")
	}
	// With threads to spare, an interlock's reading never waits for a fit's time slice to end.
	runtime.GOMAXPROCS(2*runtime.NumCPU() + 2)
	r, err := p.assemble(load)
	if err != nil {
		return err
	}
	defer r.close()
	if !serve && len(r.Campaigns) == 0 {
		return usage("%s has no campaigns to run: add one, or use `labagent serve` and submit one", r.Source.Path)
	}
	s := &session{program: p, rig: r, console: newConsole(p.stderr), epoch: time.Now()}
	defer s.console.close()
	s.log = slog.New(&logHandler{console: s.console, clock: r.hardware.Clock()})
	for _, warning := range r.Warnings {
		s.log.Warn(warning.Error())
	}

	p.ignoreTerminalSignals(s.log)
	listener, err := s.openListener()
	if err != nil {
		return err
	}
	if listener != nil {
		defer listener.Close()
	}
	j, done, err := p.openJournal(r, s.log)
	if err != nil {
		return err
	}
	defer done()
	s.journal = j.Reader
	if err = s.run(ctx, j, listener, serve); after != nil && (err == nil || errors.Is(err, agent.ErrNeedsPerson)) {
		s.console.close()
		err = errors.Join(after(s), err)
	}
	return err
}

func (s *session) access() api.Access {
	access := api.Access{Token: os.Getenv("LABAGENT_TOKEN"), Hosts: strings.Fields(strings.ReplaceAll(os.Getenv("LABAGENT_HOSTS"), ",", " "))}
	if host, _, err := net.SplitHostPort(s.listen); err == nil && host != "" {
		access.Hosts = append(access.Hosts, host)
	}
	if host, err := os.Hostname(); err == nil && access.Token != "" {
		access.Hosts = append(access.Hosts, host, host+".local")
	}
	return access
}

func (s *session) openListener() (net.Listener, error) {
	if s.listen == "off" {
		return nil, nil
	}
	listener, err := s.access().Listen(s.listen)
	switch {
	case errors.Is(err, api.ErrAddress):
		return nil, badInput{err}
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("%s is in use, perhaps by another labagent: give another address with --listen, or --listen off", s.listen)
	}
	return listener, err
}

func (s *session) run(ctx context.Context, j *journal.Journal, listener net.Listener, serve bool) error {
	background, stop := context.WithCancel(context.Background())
	defer s.background.Wait()
	defer stop()
	notify, err := s.startAlerts(background)
	if err != nil {
		return err
	}
	s.agent, err = agent.New(agent.Options{
		Bench: s.rig.Bench, Journal: j, Clock: s.rig.hardware.Clock(), Log: s.log, Restore: s.restore, Version: programVersion(),
		Seed: s.seed, Serve: serve, Unattended: listener == nil, Notify: notify, Alive: s.alive,
	})
	if err != nil {
		return err
	}
	if listener != nil {
		s.startServer(background, listener, serve)
	}
	if s.console.terminal {
		s.background.Go(func() { s.showProgress(background) })
	}
	notifySystemd(daemon.SdNotifyReady)
	defer notifySystemd(daemon.SdNotifyStopping)
	s.began = true
	simFault := s.rig.emulators.StopOnFault(s.agent.Shutdown)
	if err = s.agent.Run(ctx); simFault() != nil {
		return errors.Join(badInput{simFault()}, err)
	}
	return err
}

func (s *session) startServer(ctx context.Context, listener net.Listener, serve bool) {
	setup := api.Setup{Bench: s.rig.Bench, Journal: s.journal, Restore: s.restore, Version: programVersion(), Serves: serve}
	server := api.NewServer(api.New(s.agent, setup, s.access()))
	server.ErrorLog = slog.NewLogLogger(s.log.Handler(), slog.LevelWarn)
	go func() { _ = server.Serve(listener) }() // it ends with the shutdown below
	s.url = "http://" + listener.Addr().String()
	s.log.Info("the dashboard and the API are at " + s.url)
	s.background.Go(func() {
		<-ctx.Done()
		// The request that ended the last campaign still gets its reply.
		grace, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = server.Shutdown(grace)
		_ = server.Close()
	})
}

// alive is called by the control loop alone.
func (s *session) alive() {
	s.lastLoop.Store(int64(time.Since(s.epoch)))
	if time.Since(s.watchdog) >= time.Second {
		s.watchdog = time.Now()
		notifySystemd(daemon.SdNotifyWatchdog)
	}
}

// notifySystemd does nothing outside a systemd service.
func notifySystemd(state string) { _, _ = daemon.SdNotify(false, state) }

const (
	alertGrace = 3 * time.Second
	// maxLoopSilence is how long the control loop may be silent before the heartbeat is too.
	maxLoopSilence = time.Minute
)

func (s *session) startAlerts(ctx context.Context) (func(agent.Notice), error) {
	alerts := s.rig.Alerts
	webhook, webhookErr := s.address(alerts.Webhook, alerts.WebhookEnv)
	heartbeat, heartbeatErr := s.address(alerts.Heartbeat, alerts.HeartbeatEnv)
	if err := errors.Join(webhookErr, heartbeatErr); err != nil {
		return nil, err
	}
	if heartbeat != "" {
		alive := func() bool { return time.Since(s.epoch)-time.Duration(s.lastLoop.Load()) < maxLoopSilence }
		s.background.Go(func() { alert.Heartbeat(ctx, heartbeat, alerts.HeartbeatEvery, alive, s.log) })
	}
	if webhook == "" {
		return nil, nil
	}
	hook, prefix := alert.NewWebhook(webhook, s.log), ""
	if s.sim {
		prefix = "[simulated] "
	}
	s.background.Go(func() { hook.Run(ctx, alertGrace) })
	return func(n agent.Notice) { hook.Send(n.Event, n.Campaign, prefix+n.Text) }, nil
}

// address refuses to run a real bench whose alerts would go nowhere.
func (s *session) address(written, variable string) (string, error) {
	if variable == "" {
		return written, nil
	}
	value := os.Getenv(variable)
	if value == "" && !s.sim {
		return "", usage("%s: alerts go to the address in $%s, which is not set", s.rig.Source.Path, variable)
	}
	return value, nil
}
