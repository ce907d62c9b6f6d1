// A crypto/tls client and server. src/peers/program.rs describes the arguments.
package main

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"strconv"
	"strings"
)

func main() {
	switch os.Args[1] {
	case "list":
		list()
	case "server":
		serve(configure(true), "127.0.0.1:"+os.Args[6])
	case "client":
		connect(configure(false), "127.0.0.1:"+os.Args[6])
	default:
		log.Fatal("the first argument must be list, server or client")
	}
}

func list() {
	fmt.Println("Go", strings.TrimPrefix(runtime.Version(), "go"))
	for _, suite := range tls.CipherSuites() {
		fmt.Println("suite", suite.ID)
	}
	// There is no list of groups, but only those that exist have a name.
	for id := 0; id <= 0xffff; id++ {
		if !strings.HasPrefix(tls.CurveID(id).String(), "CurveID(") {
			fmt.Println("group", id)
		}
	}
}

func configure(isServer bool) *tls.Config {
	version, suite, group, mutual := number(2), number(3), number(4), number(5) == 1
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(must(os.ReadFile("ca.pem")))
	config := &tls.Config{
		MinVersion:         version,
		MaxVersion:         version,
		RootCAs:            roots,
		ClientCAs:          roots,
		ServerName:         "localhost",
		ClientSessionCache: tls.NewLRUClientSessionCache(1),
	}
	if suite != 0 {
		config.CipherSuites = []uint16{suite}
		config.CurvePreferences = []tls.CurveID{tls.CurveID(group)}
	}
	if isServer || mutual {
		config.Certificates = []tls.Certificate{must(tls.LoadX509KeyPair("cert.pem", "key.pem"))}
	}
	if mutual {
		config.ClientAuth = tls.RequireAndVerifyClientCert
	}
	return config
}

func serve(config *tls.Config, address string) {
	listener := must(tls.Listen("tcp", address, config))
	for _, resumed := range []bool{false, true} {
		connection := must(listener.Accept()).(*tls.Conn)
		must(bufio.NewReader(connection).ReadString('\n'))
		must(connection.Write(append([]byte("\r\n\r\n"), must(os.ReadFile("body"))...)))
		finish(connection, resumed)
	}
}

func connect(config *tls.Config, address string) {
	for _, resumed := range []bool{false, true} {
		connection := must(tls.Dial("tcp", address, config))
		must(connection.Write(must(os.ReadFile("body"))))
		must(io.Copy(os.Stdout, connection))
		finish(connection, resumed)
	}
}

func finish(connection *tls.Conn, resumed bool) {
	if connection.ConnectionState().DidResume != resumed {
		log.Fatalf("expected DidResume to be %v", resumed)
	}
	connection.Close()
}

func number(position int) uint16 {
	return uint16(must(strconv.ParseUint(os.Args[position], 10, 16)))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
