main: main.o greet.o
main.o greet.o: greet.h
