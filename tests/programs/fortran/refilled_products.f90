! Work arrays that a loop fills and then updates many times, and a branch that updates a variable which may be absent.
module kernel
  implicit none
  integer, parameter :: dp = kind(1d0), n = 6, m = 4
  integer :: order = 3, passes = 4
contains
  subroutine weigh(count, terms, total, weight)
    integer, intent(in) :: count
    real(dp), intent(in) :: terms(count)
    real(dp), intent(inout) :: total
    real(dp), intent(in), optional :: weight
    integer :: i
    do i = 1, count
      if (terms(i) > 1e3_dp .or. present(weight)) total = total + weight*sqrt(1 + terms(i)**2)
    end do
  end subroutine
  subroutine f(x, y)
    real(dp), intent(in) :: x(n)
    real(dp), intent(out) :: y(m)
    real(dp) :: whole(order, 2), watched(order), part(order)
    real(dp), allocatable :: weight
    integer :: pass, column, i, j
    y = 0.5_dp
    part = x(:order)
    do pass = 1, passes
      do column = 1, 2
        whole(:, column) = 0
        watched = x(1)
        part(2:) = x(2)
        do j = 1, order
          do i = 1, order
            whole(i, column) = whole(i, column) + x(i + j)*y(column)/4
            ! These are needed as they grow.
            watched(i) = watched(i) + x(j)*watched(i)**2/8
            ! Its first element is not filled again.
            part(i) = part(i) + x(i + j)/4
          end do
        end do
      end do
      do j = 1, n
        do i = 1, order
          y(1:2) = y(1:2) + sin(x(j))*whole(i, :)**2/8
          y(3) = y(3) + x(j)*watched(i)*part(i)**2
        end do
      end do
      if (pass == 3) weight = x(6)
      call weigh(order, watched, y(4), weight)
    end do
  end subroutine
end module

module start
  use kernel, only: dp
  real(dp), parameter :: point(*) = [0.4_dp, 0.3_dp, 0.8_dp, -0.6_dp, 0.1_dp, 0.5_dp]
end module

include '../../support/jacobian_at.inc'
