C     Shared loops with no region of their own, for orphans.f90.
      SUBROUTINE SWEEP(N, U, V)
      IMPLICIT DOUBLE PRECISION (A-H, O-Z)
      DIMENSION U(N), V(N)
      REAL GAIN
      COMMON /SHARED/ TOTAL, GAIN
C$OMP DO REDUCTION(+:TOTAL)
      DO 10 I = 2, N - 1
        V(I) = V(I) + GAIN*U(I - 1)*U(I + 1)
        TOTAL = TOTAL + V(I)**2
   10 CONTINUE
C$OMP SINGLE
      SCALE = 1/(1 + TOTAL)
C$OMP END SINGLE COPYPRIVATE(SCALE)
C$OMP DO
      DO 20 I = 1, N
        V(I) = V(I)*(1 + SCALE)
   20 CONTINUE
      END
