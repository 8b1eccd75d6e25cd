#!/bin/sh
mkdir -p bin && make && cp main bin/
