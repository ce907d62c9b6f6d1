// An HTTP/3 client on quic-go, which shares no code with the server that it checks.
//
// It fetches each URL in turn, on a new connection unless -keep is given, and prints one line for
// each: the status, the SHA-256 of the body, and what the handshake was.
package main

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
)

var (
	address  = flag.String("connect", "", "the address to connect to, whatever the URL says")
	ca       = flag.String("ca", "", "the CA to trust")
	identity = flag.String("cert", "", "a PEM file with a client certificate and its key")
	name     = flag.String("name", "", "the name for the handshake, in place of the URL's")
	header   = flag.String("header", "", "a request header, as NAME: VALUE")
	method   = flag.String("method", "GET", "the method; GET_0RTT sends a GET as early data")
	keep     = flag.Bool("keep", false, "fetch all URLs at once, on one connection")
	pause    = flag.Bool("pause", false, "after the headers, print a line and wait for the end of stdin")
	repeat   = flag.Int("repeat", 1, "fetch the URLs this many times")
	fresh    = flag.Bool("fresh", false, "resume no session")
)

func main() {
	flag.Parse()
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: *name}
	config.RootCAs.AppendCertsFromPEM(must(os.ReadFile(*ca)))
	if !*fresh {
		config.ClientSessionCache = tls.NewLRUClientSessionCache(8)
	}
	if *identity != "" {
		config.Certificates = []tls.Certificate{must(tls.LoadX509KeyPair(*identity, *identity))}
	}
	for range *repeat {
		if *keep {
			fetchTogether(config, flag.Args())
			continue
		}
		for _, url := range flag.Args() {
			fetchTogether(config, []string{url})
		}
	}
}

func fetchTogether(config *tls.Config, urls []string) {
	var connection *quic.Conn
	transport := &http3.Transport{
		TLSClientConfig:    config,
		DisableCompression: true,
		QUICConfig:         &quic.Config{HandshakeIdleTimeout: time.Minute, MaxIdleTimeout: 2 * time.Minute},
		Dial: func(ctx context.Context, _ string, tls *tls.Config, config *quic.Config) (_ *quic.Conn, err error) {
			connection, err = quic.DialAddrEarly(ctx, *address, tls, config)
			return connection, err
		},
	}
	defer transport.Close()
	lines := make([]string, len(urls))
	var fetches sync.WaitGroup
	for i, url := range urls {
		fetches.Go(func() { lines[i] = fetch(transport, url) })
	}
	fetches.Wait()
	<-connection.HandshakeComplete()
	state := connection.ConnectionState()
	for _, line := range lines {
		fmt.Printf("%s resumed=%t early=%t group=%s\n", line, state.TLS.DidResume, state.Used0RTT, state.TLS.CurveID)
	}
}

func fetch(transport *http3.Transport, url string) string {
	request := must(http.NewRequest(*method, url, nil))
	if name, value, found := strings.Cut(*header, ": "); found {
		request.Header.Set(name, value)
	}
	response := must(transport.RoundTrip(request))
	defer response.Body.Close()
	if *pause {
		fmt.Println("paused")
		must(io.ReadAll(os.Stdin))
	}
	digest := sha256.New()
	must(io.Copy(digest, response.Body))
	return fmt.Sprintf("%d %x", response.StatusCode, digest.Sum(nil))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
