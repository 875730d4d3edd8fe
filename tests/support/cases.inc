! Checks subroutines f(x(n), y(n)) in both modes against a central difference, and reverse mode under three budgets.
module cases
  use enzyme
  implicit none
  private
  public :: check, finish
  integer, parameter, public :: dp = kind(1d0), n = 96
  logical :: has_failed = .false.
contains
  subroutine check(name, f)
    character(*), intent(in) :: name
    external :: f
    real(dp), parameter :: h = 1e-6_dp
    integer, parameter :: budgets(3) = [1000, 1, 0]
    real(dp), dimension(n) :: start, v, w, x, dx, y, dy, plain, slope, final, taped
    real(dp) :: next, drawn
    integer :: i, k
    start = [(0.5_dp + 0.3_dp*sin(2.1_dp*i), i = 1, n)]
    v = [(cos(1.7_dp*i), i = 1, n)]; w = [(1 + cos(2.3_dp*i)/2, i = 1, n)]
    call reset(h); call f(x, y); slope = y
    call reset(-h); call f(x, y); slope = (slope - y)/(2*h)
    call reset(0.0_dp); call f(x, y); plain = y; final = x
    call random_number(next)
    call reset(0.0_dp); dx = v; dy = 0
    call enzyme_fwddiff(f, x, dx, y, dy)
    call compare('tangent', dy, slope, 1e-6_dp)
    do k = 1, size(budgets)
      call reset(0.0_dp); dx = 0; dy = w
      call enzyme_autodiff(f, enzyme_budget, budgets(k), x, dx, y, dy)
      call random_number(drawn)
      if (k == 1) taped = dx
      call compare('values', [x, y, drawn], [final, plain, next], 1e-11_dp)
      call compare('gradient under a budget', dx, taped, 1e-11_dp)
    end do
    call compare('gradient', [dot_product(taped, v)], [dot_product(w, slope)], 1e-6_dp)
  contains
    subroutine reset(shift)
      real(dp), intent(in) :: shift
      call random_init(repeatable=.true., image_distinct=.false.)
      x = start + shift*v
      y = 0
    end subroutine

    subroutine compare(what, got, want, tolerance)
      character(*), intent(in) :: what
      real(dp), intent(in) :: got(:), want(:), tolerance
      if (all(abs(got - want) <= tolerance*(1 + abs(want)))) return
      print *, 'FAIL ', name, ': ', what, ' off by', maxval(abs(got - want))
      has_failed = .true.
    end subroutine
  end subroutine

  subroutine finish()
    if (has_failed) error stop 1
    print '(a)', 'PASS'
  end subroutine
end module
