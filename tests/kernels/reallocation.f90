! Assignment that allocates its left side, and then makes it longer.
! with: ../support/kernel.c
! routes: lfortran-O0 lfortran-O1 lfortran-O3
! flags: --realloc-lhs-arrays
subroutine kernel(n, x, m, y) bind(C)
  implicit none
  integer, intent(in) :: n, m
  real(8), intent(inout) :: x(n), y(m)
  real(8), allocatable :: work(:)

  work = y * y
  y = sin(work)
  work = x * work(1)
  y(1) = sum(work * x) / n
end subroutine
