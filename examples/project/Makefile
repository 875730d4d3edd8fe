FC = ferrozyme flang
FFLAGS = -O2
VPATH = src app

chain: main.o chain.o springs.o
	$(FC) $(FFLAGS) $^ -o $@

%.o: %.f90
	$(FC) $(FFLAGS) -c $< -o $@

main.o: chain.o
chain.o: springs.o
