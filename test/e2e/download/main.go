// Command download fetches a model's files into the hub cache, and prints the folder that holds them. The sandboxed
// cluster has no route out, so this runs before the tests.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"quantmark.io/quantmark/trainer/store"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: download hf://org/name[@revision]")
	}
	folder, err := download(context.Background(), os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(folder)
}

func download(ctx context.Context, uri string) (string, error) {
	hub, err := store.Open(ctx, uri, store.Options{})
	if err != nil {
		return "", err
	}
	objects, err := hub.List(ctx, "")
	if err != nil {
		return "", err
	}
	names := make([]string, len(objects))
	for i, object := range objects {
		names[i] = object.Name
	}
	return hub.Fetch(ctx, names, "", nil)
}
