RCLONE_ENV := $(CACHE)/rclone

.PHONY: bench-s3

bench-s3: test-servers $(CACHE)/bin/rclone ## Time S3 transfers beside rclone (BENCH_S3_FLAGS='-mib 1024 -rounds 5')
	go run ./hack/bench/s3 $(BENCH_S3_FLAGS)

$(CACHE)/bin/rclone:
	hack/cluster/install-programs.sh $(RCLONE_ENV) $(@D) rclone=1.73.3 rclone
