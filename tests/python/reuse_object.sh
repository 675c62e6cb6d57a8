#!/bin/sh
# usage: reuse_object.sh BUILD COMPILER ARGUMENT...
# A compiler launcher that copies an object from the folder BUILD, if it is there, in place of compiling it again.
build=$1
shift
for word; do
  [ "$previous" = -o ] && object=$word
  previous=$word
done
[ -f "$build/$object" ] && exec cp "$build/$object" "$object"
exec "$@"
