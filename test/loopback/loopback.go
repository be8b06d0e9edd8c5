// Package loopback finds addresses for the servers that tests and benchmarks start.
package loopback

import "net"

// Free gives so many addresses on this machine, all different, at which nothing listens just now.
func Free(count int) (addresses []*net.TCPAddr, err error) {
	for range count {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return nil, err
		}
		defer listener.Close() //nolint:errcheck,gocritic // held until all are chosen, so that they differ
		addresses = append(addresses, listener.Addr().(*net.TCPAddr))
	}
	return addresses, nil
}
