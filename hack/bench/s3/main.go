// Command s3 times the upload and download of one large file beside rclone, on the same local S3 server.
//
// Every transfer is a process of its own, timed from start to exit. The contenders take turns in a random order, and
// every download is compared with the original.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"quantmark.io/quantmark/test/s3server"
)

const bucket = "bench"

func main() {
	mib := flag.Int64("mib", 1024, "size of the file")
	rounds := flag.Int("rounds", 5, "transfers to take the median of")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if flag.NArg() == 2 {
		err = transfer(ctx, flag.Arg(0), flag.Arg(1))
	} else {
		err = compare(ctx, *mib, *rounds)
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func compare(ctx context.Context, mib int64, rounds int) error {
	if mib < 1 || rounds < 1 {
		return errors.New("-mib and -rounds must be at least 1")
	}
	server, err := s3server.Launch()
	if err != nil {
		return err
	}
	defer server.Close()
	dir, err := os.MkdirTemp("", "bench-s3")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // scratch
	original := filepath.Join(dir, "original")
	if err := writeNoise(original, mib<<20); err != nil {
		return err
	}
	field := contenders()
	for range rounds {
		for _, i := range rand.Perm(len(field)) { // a fixed order would always give each one the same leftovers
			if err := roundTrip(ctx, server, field[i], original); err != nil {
				return err
			}
		}
	}
	fmt.Printf("One file of %d MiB, median of %d. The server shares this machine.\n\n", mib, rounds)
	printTable(field, mib)
	return nil
}

// roundTrip has a new bucket each time, since the server only gives its disk back when a bucket goes.
func roundTrip(ctx context.Context, server *s3server.Server, c *contender, original string) error {
	if _, err := server.Client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: aws.String(bucket)}); err != nil {
		return err
	}
	object, downloaded := c.remote+bucket+"/copy", filepath.Join(filepath.Dir(original), "copy")
	up, err := c.run(ctx, server, original, object)
	if err != nil {
		return err
	}
	down, err := c.run(ctx, server, object, downloaded)
	if err != nil {
		return err
	}
	c.uploads, c.downloads = append(c.uploads, up), append(c.downloads, down)
	if output, err := exec.CommandContext(ctx, "cmp", original, downloaded).CombinedOutput(); err != nil {
		return fmt.Errorf("%s changed the file: %w: %s", c.name, err, output)
	}
	_, err = server.Client.DeleteBucket(ctx, &s3.DeleteBucketInput{Bucket: aws.String(bucket)})
	return errors.Join(err, os.Remove(downloaded))
}

func writeNoise(name string, size int64) error {
	f, err := os.Create(name)
	if err != nil {
		return err
	}
	_, err = io.CopyN(f, rand.NewChaCha8([32]byte{}), size)
	return errors.Join(err, f.Sync(), f.Close())
}
