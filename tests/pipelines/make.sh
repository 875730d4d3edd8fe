cp -r "$EXAMPLES"/project/* .
make 2>errors
[ ! -s errors ]
./chain

flang $(ferrozyme config --fflags) main.o chain.o springs.o
./a.out

# The flags alone do the same.
make --always-make FC='$(shell ferrozyme config --fc)' FFLAGS='$(shell ferrozyme config --fflags)'
./chain
