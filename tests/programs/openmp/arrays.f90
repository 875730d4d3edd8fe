! Regions as Fortran codes write them: array syntax, private work arrays, derived types, COMMON, and time loops.
! flags: -fopenmp
! routes: plugin-O0 plugin-O3 opt-O2
include '../../support/cases.inc'

module models
  use cases
  implicit none
  type :: grid
    real(dp), allocatable :: u(:, :)
    real(dp) :: rate
  end type
contains
  subroutine shares_work(x, y)
    real(dp) :: x(n), y(n), a(n), total
    !$omp parallel num_threads(3)
    !$omp workshare
    a = x*sin(x)
    total = sum(a*x)
    where (a > 0.2_dp) a = a**2
    y = a*total
    !$omp end workshare
    !$omp end parallel
  end subroutine

  subroutine columns(g, x, length)
    type(grid), intent(inout) :: g
    real(dp), intent(in) :: x(:)
    integer, intent(in) :: length
    real(dp) :: automatic(length), copied(length), sums(length)
    real(dp), allocatable :: work(:), own(:)
    integer :: j
    allocate (work(length))
    copied = x(1:length)**2
    sums = 0
    !$omp parallel num_threads(3) private(automatic, work, own) firstprivate(copied)
    allocate (own(length))
    !$omp do reduction(+:sums)
    do j = 1, size(g%u, 2)
      automatic = x(1:2*length:2)
      work = g%u(:, j)*automatic + copied
      own = cshift(work, 1)
      g%u(:, j) = g%u(length:1:-1, j) + g%rate*own*dot_product(work, copied)
      sums = sums + own
    end do
    deallocate (own)
    !$omp end parallel
    g%u(:, 1) = g%u(:, 1)*sums
  end subroutine

  subroutine has_private_arrays(x, y)
    real(dp) :: x(n), y(n)
    type(grid) :: g
    g%u = reshape(x, [8, n/8])
    g%rate = x(3)
    call columns(g, x, 8)
    y = reshape(g%u, [n])
  end subroutine

  subroutine is_complex(x, y)
    real(dp) :: x(n), y(n), weights(n)
    complex(dp) :: z(n), total
    real :: count
    integer :: i, k
    common /block/ weights
    weights = x**2
    z = cmplx(x, weights, dp)
    total = 0; count = 0
    !$omp parallel do num_threads(3) private(k) reduction(+:total, count)
    do i = 1, n
      do k = 1, 5
        y(i) = y(i) + weights(k)*abs(z(k)*z(i) + z(mod(i*k, n) + 1))
      end do
      total = total + z(i)**2
      count = count + 1
    end do
    y = y*aimag(total)/count
  end subroutine

  subroutine steps_around(x, y)
    real(dp) :: x(n), y(n), flux(n), energy, peak, work(3)
    integer :: i, step
    y = x
    do step = 1, 300
      energy = 0; peak = 0
      !$omp parallel num_threads(3) private(work)
      !$omp do reduction(+:energy) reduction(max:peak)
      do i = 1, n
        work = y([i, mod(i, n) + 1, 1])
        flux(i) = sin(work(2) - work(1))*x(i)*work(mod(i, 3) + 1)
        energy = energy + flux(i)**2
        peak = max(peak, y(i))
      end do
      !$omp do schedule(dynamic, 16)
      do i = 1, n
        y(i) = y(i) + 0.02_dp*flux(i)/(peak + energy)
      end do
      !$omp single
      y(1) = y(1)*(1 + 0.001_dp*y(2))
      !$omp end single
      !$omp end parallel
    end do
  end subroutine

  subroutine steps_inside(x, y)
    real(dp) :: x(n), y(n), flux(n)
    integer :: i, step
    y = x
    !$omp parallel num_threads(3) private(step)
    do step = 1, 20
      !$omp do
      do i = 2, n - 1
        flux(i) = y(i + 1)*y(i - 1) - y(i)**2
      end do
      !$omp do
      do i = 2, n - 1
        y(i) = y(i) + 0.1_dp*x(i)*flux(i)
      end do
    end do
    !$omp end parallel
  end subroutine

  subroutine has_shared_arrays(x, y)
    real(dp) :: x(n), y(n), weights(0:3)
    real(dp), allocatable :: shared(:)
    integer :: i
    weights = x(:4)
    shared = x**2
    !$omp parallel num_threads(3)
    !$omp single
    shared = [shared(2:), shared(1)]
    !$omp end single
    !$omp do
    do i = 1, n
      y(i) = shared(i)*sum(weights)*norm2(shared)
    end do
    !$omp end parallel
  end subroutine

  subroutine deposits(x, y)
    real(dp) :: x(n), y(n)
    integer :: i, step, cell, visits(10)
    do step = 1, 6
      y(11:20) = y(11:20) + y(:10)**2
      visits = 0
      !$omp parallel do private(cell) schedule(dynamic, 7) num_threads(3)
      do i = 1, n
        cell = mod(7*i + step, 9) + 1
        !$omp atomic
        y(cell) = y(cell) + 0.1_dp*x(i)**2
        !$omp atomic
        y(cell + 1) = y(cell + 1) - 0.1_dp*sin(x(i))
        !$omp atomic
        visits(cell) = visits(cell) + 1
      end do
      x(:10) = x(:10) + 0.01_dp*y(:10)*visits
    end do
  end subroutine
end module

program main
  use models
  call check('workshare', shares_work)
  call check('private arrays', has_private_arrays)
  call check('complex', is_complex)
  call check('steps around a region', steps_around)
  call check('steps inside a region', steps_inside)
  call check('shared arrays', has_shared_arrays)
  call check('atomic additions', deposits)
  call finish()
end program
