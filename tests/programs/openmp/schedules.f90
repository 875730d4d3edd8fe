! Shared loops under every schedule, collapsed, with simd, orphaned, and without their closing barrier.
! flags: -fopenmp
module kernel
  use omp_lib
  implicit none
  integer, parameter :: dp = kind(1d0), n = 23, m = 23
contains
  subroutine smooth(u, v)
    real(dp), intent(in) :: u(:)
    real(dp), intent(inout) :: v(:)
    integer :: i
    !$omp do
    do i = 2, size(u) - 1
      v(i) = v(i) + 0.3_dp*sin(u(i - 1)*u(i + 1))
    end do
  end subroutine

  subroutine f(x, y)
    real(dp), intent(in) :: x(n)
    real(dp), intent(out) :: y(m)
    real(dp) :: a(n), b(n), grid(n, 3)
    integer :: i, j, step, other(n)
    other = [(mod(7*i, 5) + 1, i = 1, n)]
    call omp_set_schedule(omp_sched_dynamic, 3)
    !$omp parallel num_threads(3) private(step)
    !$omp do schedule(static)
    do i = n, 1, -1
      a(i) = x(i)*x(n + 1 - i)
    end do
    !$omp end do
    !$omp do schedule(static, 2)
    do i = 1, n
      b(i) = a(i)*a(other(i))
    end do
    !$omp end do nowait
    !$omp do schedule(dynamic) collapse(2)
    do j = 1, 3
      do i = 1, n
        grid(i, j) = cos(a(i)*x(j))
      end do
    end do
    do step = 1, 3
      call smooth(b, a)
      call smooth(a, b)
    end do
    !$omp do schedule(guided, 2)
    do i = 1, n
      y(i) = sum(grid(i, :))*b(i)
    end do
    !$omp do schedule(runtime) private(j)
    do i = 1, n, 2
      do j = 1, n
        y(i) = y(i) + 0.1_dp*a(j)*x(i)
      end do
    end do
    !$omp do schedule(auto)
    do i = 1, 2
      y(i) = y(i)**2
    end do
    !$omp end parallel
    !$omp parallel do simd num_threads(2) if (x(1) > 100)
    do i = 1, n
      y(i) = y(i)*x(i)
    end do
    !$omp simd
    do i = 1, n
      y(i) = y(i) + a(i)**2
    end do
  end subroutine
end module

include '../../support/jacobian.inc'
