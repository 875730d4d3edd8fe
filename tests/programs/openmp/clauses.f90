! Private copies, reductions, and the constructs that one thread runs at a time.
! flags: -fopenmp
module kernel
  use omp_lib
  implicit none
  integer, parameter :: dp = kind(1d0), n = 13, m = 14
  real(dp), allocatable :: pooled(:)
contains
  subroutine f(x, y)
    real(dp), intent(in) :: x(n)
    real(dp), intent(out) :: y(m)
    real(dp) :: first, last, work(3), total, factors, top, sums(2), bins(3), chain, parts(0:3)
    integer :: i
    if (.not. allocated(pooled)) allocate (pooled(n))
    first = x(1)*x(2)
    total = x(3); factors = x(4); top = -1; sums = 0; bins = x(1:3); chain = x(5); parts = 0
    !$omp parallel num_threads(4) firstprivate(first) private(work)
    first = sin(first)
    !$omp do lastprivate(last) reduction(+:total, sums) reduction(*:factors) reduction(max:top)
    do i = 1, n
      work = x(i)*x(1:3)
      last = work(mod(i, 3) + 1)*first
      total = total + last**2
      sums = sums + work(1:2)
      factors = factors*x(i)
      top = max(top, last)
      pooled(i) = last*x(i)
      !$omp atomic
      bins(mod(i, 3) + 1) = bins(mod(i, 3) + 1) + last
      !$omp atomic
      chain = chain*(1 + 0.1_dp*last)
    end do
    !$omp single
    y(1) = total*factors
    y(2) = 1
    !$omp end single
    !$omp master
    y(3) = top*last
    !$omp end master
    !$omp do schedule(dynamic)
    do i = 1, n
      !$omp critical (outer)
      y(2) = y(2)*cos(0.3_dp*pooled(n + 1 - i))
      !$omp critical (inner)
      total = total + x(i)**3
      !$omp end critical (inner)
      !$omp end critical (outer)
    end do
    parts(omp_get_thread_num()) = first*x(omp_get_thread_num() + 1)
    !$omp barrier
    y(11 + omp_get_thread_num()) = parts(3 - omp_get_thread_num())**2
    !$omp end parallel
    y(4:10) = [total, sums, bins, chain]
  end subroutine
end module

include '../../support/jacobian.inc'
